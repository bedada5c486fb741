#include <dlfcn.h>
#include <fmt/format.h>

#include "host/cli/mpi_job.hpp"
#include "jostle/errors.hpp"

namespace jostle::cli {

int run_mpi_job(const std::function<void(Communicator&)>& work, int (*report)()) {
  // Global, since MPI's own plug-ins may expect to find its symbols.
  void* module = dlopen(JOSTLE_MPI_MODULE, RTLD_NOW | RTLD_GLOBAL);
  void* entry = module == nullptr ? nullptr : dlsym(module, "jostle_run_mpi_job");
  if (entry == nullptr) throw Failure(fmt::format("cannot load MPI: {}", dlerror()));
  return reinterpret_cast<decltype(&jostle_run_mpi_job)>(entry)(work, report);
}

}  // namespace jostle::cli
