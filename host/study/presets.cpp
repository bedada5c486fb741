// The forms of the first five decide released bits: a temporary keeps a product from being fused into the next sum.
#include "jostle/optimizers.hpp"

#include <string>

namespace jostle {

std::span<const Preset> optimizers() {
  static const std::string moments = "v = beta*v + (1-beta)*g; s = beta2*s + (1-beta2)*g^2; ";
  static const std::string corrections = "rate = lr/(1 - beta^(t+1)); correction = 1/sqrt(1 - beta2^(t+1)); ";
  static const std::string adam = moments + corrections + "x -= rate*(v/(sqrt(s)*correction + eps))";
  static const std::string amsgrad =
      moments + "s_max = max(s, s_max); " + corrections + "x -= rate*(v/(sqrt(s_max)*correction + eps))";
  static const std::string decay = "shrink = lr*weight_decay; x *= 1 - shrink; ";
  static const std::string adamw = decay + adam;
  static const std::string amsgradw = decay + amsgrad;

  static const Preset presets[] = {
      {Optimizer::momentum, "momentum", "SGD with momentum", "v = beta*v + g; x -= lr*v"},
      {.optimizer = Optimizer::momentum,
       .name = "momentum",
       .about = "Neither the first update nor one without momentum is dampened",
       .update = "damped = (t*beta != 0)*dampening; v = beta*v + (1-damped)*g; x -= lr*v",
       .with_option = "dampening"},
      {Optimizer::nesterov, "nesterov", "SGD with Nesterov's momentum", "v = beta*v + g; x -= lr*(beta*v + g)"},
      {Optimizer::qhm, "qhm", "Quasi-hyperbolic momentum", "v = beta*v + (1-beta)*g; x -= lr*(nu*v + (1-nu)*g)"},
      {Optimizer::adam, "adam", "Adam", adam, {"s"}, {}, "", true},
      {Optimizer::adam, "adam", "AMSGrad", amsgrad, {"s", "s_max"}, {}, "amsgrad", true},
      {Optimizer::adamw, "adamw", "Adam with decoupled weight decay", adamw, {"s"}, {{"weight_decay", 0.01}}, "", true},
      {Optimizer::adamw,
       "adamw",
       "The same for AMSGrad",
       amsgradw,
       {"s", "s_max"},
       {{"weight_decay", 0.01}},
       "amsgrad",
       true},
      {Optimizer::sgd, "sgd", "SGD without momentum", "v = g; x -= lr*v"},
      {.optimizer = Optimizer::signsgd,
       .name = "signsgd",
       .about = "Steps of one size, against the gradient's sign",
       .update = "v = sign(g); x -= lr*v",
       .has_bounded_steps = true},
      {.optimizer = Optimizer::rmsprop,
       .name = "rmsprop",
       .about = "RMSprop",
       .update = "s = beta2*s + (1-beta2)*g^2; v = g/(sqrt(s) + eps); x -= lr*v",
       .state = {"s"},
       .settings = {{"beta2", 0.99}},
       .has_bounded_steps = true},
      {.optimizer = Optimizer::lion,
       .name = "lion",
       .about = "Lion",
       .update = "x -= lr*sign(beta*v + (1-beta)*g); v = beta2*v + (1-beta2)*g",
       .settings = {{"beta2", 0.99}},
       .has_bounded_steps = true},
      {Optimizer::langevin, "langevin", "Overdamped Langevin dynamics", "x += -lr*g + sqrt(2*lr*temperature)*z[:]"},
      {Optimizer::baoab, "baoab", "Langevin dynamics with inertia; lr is the time step",
       "c = exp(-friction*lr); v -= lr/2*g; x += lr/2*v; v = c*v + sqrt((1-c^2)*temperature)*z[:]; x += lr/2*v; "
       "v -= lr/2*g(x)"},
  };
  return presets;
}

}  // namespace jostle
