#include "host/cli/mpi_job.hpp"

#include <chrono>
#include <cstdlib>
#include <thread>

#include "host/support/text.hpp"
#include "jostle/mpi.hpp"

namespace jostle::cli {
namespace {

/// Under another MPI's launcher each process finds itself alone, and would run the whole study and write the same
/// files.
void refuse_foreign_launcher(const Team& team) {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    const char* text = std::getenv(name);
    if (text == nullptr) continue;
    if (team.size() > 1 || read_whole(text).value_or(1) <= 1) return;
    char library[MPI_MAX_LIBRARY_VERSION_STRING];
    int length = 0;
    MPI_Get_library_version(library, &length);
    refuse(
        "the launcher started {} processes ({}), but MPI sees one; use the launcher of the MPI that Jostle was built "
        "with, {}",
        excerpt(text), name, excerpt(split(library, ',').front()));
  }
}

}  // namespace

int run_mpi_job(const std::function<void(Team&)>& work, int (*report)()) {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  int code = 0;
  {
    MpiTeam team(MPI_COMM_WORLD);
    try {
      refuse_foreign_launcher(team);
      work(team);
    } catch (const Interrupted&) {
      code = team.rank() == 0 ? report() : 130;
    } catch (...) {
      // Most failures reach every rank. Rank 0 gets a head start, so that those are reported once.
      if (team.rank() != 0) std::this_thread::sleep_for(std::chrono::seconds(2));
      code = report();
      if (team.size() > 1) MPI_Abort(MPI_COMM_WORLD, code);
    }
  }
  MPI_Finalize();
  return code;
}

}  // namespace jostle::cli
