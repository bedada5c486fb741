#include "host/backends/cuda/device.hpp"
#include "host/support/text.hpp"

namespace jostle::cuda {

void check_device_number(const GpuList& found, int number) {
  if (found.gpus.empty()) throw Failure("the cuda back end is not available: " + found.why_none);
  if (number < 0 || number >= std::ssize(found.gpus))
    refuse_value("device", std::to_string(number), fmt::format("from 0 to {}", found.gpus.size() - 1));
}

}  // namespace jostle::cuda
