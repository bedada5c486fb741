// The whole API, apart from jostle/functor.hpp and jostle/mpi.hpp, which have CMake targets of their own.
#pragma once

#include "jostle/arrays.hpp"
#include "jostle/errors.hpp"
#include "jostle/execution.hpp"
#include "jostle/files.hpp"
#include "jostle/optimizers.hpp"
#include "jostle/options.hpp"
#include "jostle/plots.hpp"
#include "jostle/result.hpp"
#include "jostle/shards.hpp"
#include "jostle/simulate.hpp"
#include "jostle/study.hpp"
#include "jostle/tables.hpp"
