/// @file
/// Internal: the name under which release 0.1.0 has `gbio/detail/operand.hpp`.
#pragma once

#include "gbio/detail/operand.hpp"
