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
void refuse_foreign_launcher(const Communicator& ranks) {
  if (ranks.size() > 1) return;
  const auto refuse_for = [](std::string_view processes, std::string_view variable) {
    char library[MPI_MAX_LIBRARY_VERSION_STRING];
    int length = 0;
    MPI_Get_library_version(library, &length);
    refuse(
        "the launcher started {} processes ({}), but MPI sees one; use the launcher of the MPI that Jostle was built "
        "with, {}",
        processes, variable, excerpt(split(library, ',').front()));
  };
  // PMIx tells a process its rank, but not how many there are.
  if (const char* rank = std::getenv("PMIX_RANK"); rank != nullptr && read_whole(rank).value_or(0) > 0)
    refuse_for("several", "PMIX_RANK");
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    const char* text = std::getenv(name);
    if (text == nullptr) continue;
    if (read_whole(text).value_or(1) > 1) refuse_for(excerpt(text), name);
    return;
  }
}

}  // namespace

int jostle_run_mpi_job(const std::function<void(Communicator&)>& work, int (*report)()) {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  int code = 0;
  {
    MpiCommunicator ranks(MPI_COMM_WORLD);
    try {
      if (provided < MPI_THREAD_FUNNELED) throw Failure("this MPI was built without threads, which Jostle needs");
      refuse_foreign_launcher(ranks);
      work(ranks);
    } catch (const Interrupted&) {
      code = ranks.rank() == 0 ? report() : 130;
    } catch (...) {
      // Most failures reach every rank. Rank 0 gets a head start, so that those are reported once.
      if (ranks.rank() != 0) std::this_thread::sleep_for(std::chrono::seconds(2));
      code = report();
      if (ranks.size() > 1) MPI_Abort(MPI_COMM_WORLD, code);
    }
  }
  MPI_Finalize();
  return code;
}

}  // namespace jostle::cli
