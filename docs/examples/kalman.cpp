// Follows a thousand moving points through noisy measurements, with one graph launch for each step.
#include "kalman.hpp"

#include <cmath>
#include <iostream>
#include <random>

int main() try {
  constexpr int kPoints = 1000, kSteps = 30;
  const gbio::Context ctx{gbio::Device::best()};
  KalmanFilters filters = trackers(ctx, kPoints);
  gbio::Graph step{ctx};
  filters.add_update(step, filters.add_prediction(step));

  std::mt19937 random{1};
  std::normal_distribution<double> normal;
  std::vector<double> velocities(3 * kPoints), measured(3 * kPoints);
  for (double& velocity : velocities) velocity = normal(random);
  for (int time = 1; time <= kSteps; ++time) {
    for (int i = 0; i < 3 * kPoints; ++i) measured[i] = time * velocities[i] + normal(random);
    ctx.copy_bytes(filters.z.data(), measured.data(), filters.z.bytes());
    step.launch();
    ctx.synchronize();
  }

  const std::vector<double> states = filters.x.to_host();
  double squares = 0;
  for (int i = 0; i < 3 * kPoints; ++i) {
    squares += std::pow(states[i / 3 * 6 + i % 3] - kSteps * velocities[i], 2);
  }
  std::cout << "A measurement is off by 1, and an estimate by " << std::sqrt(squares / 3 / kPoints)
            << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
