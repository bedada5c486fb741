#include "host/plot/plot.hpp"

#include "jostle/errors.hpp"

namespace jostle {

std::string draw(const Result& /*result*/) { throw Failure("this build cannot draw"); }
std::string draw(const Paths& /*paths*/) { throw Failure("this build cannot draw"); }

}  // namespace jostle
