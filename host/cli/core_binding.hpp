#pragma once

namespace jostle::cli {

/// Open MPI ties each of one or two ranks to a single core unless it is told otherwise, which suits a program with no
/// threads. If that is what happened, this takes back the launcher's own cores. A binding that was asked for stays.
void undo_default_core_binding();

}  // namespace jostle::cli
