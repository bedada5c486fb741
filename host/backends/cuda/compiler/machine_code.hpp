// From a kernel's source to its code: from this process's memory, from the disk, or else from NVRTC.
#pragma once

#include <string>

namespace jostle::cuda {

/// A cubin or, for a card that is newer than NVRTC, PTX. It needs no GPU, and lasts as long as the process.
const std::string& machine_code(const std::string& source, int architecture);

/// Whether machine_code() would not have to compile.
bool has_machine_code(const std::string& source, int architecture);

/// NVRTC alone. Throws Failure if it is missing.
std::string compile_kernel(const std::string& source, int architecture);

/// All that shapes compile_kernel()'s code besides its arguments. It does not load NVRTC.
const std::string& compiler_identity();

}  // namespace jostle::cuda
