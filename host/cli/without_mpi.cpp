#include "host/cli/mpi_job.hpp"
#include "jostle/errors.hpp"

namespace jostle::cli {

int run_mpi_job(const std::function<void(Communicator&)>& /*work*/, int (* /*report*/)()) {
  throw InvalidInput("this build has no MPI; build from source where CMake can find one, or use shard");
}

}  // namespace jostle::cli
