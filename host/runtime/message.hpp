// Building the text of exceptions.
#pragma once

#include <locale>
#include <sstream>
#include <string>
#include <string_view>

#include "gbio/error.hpp"

namespace gbio::detail {

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  (text << ... << parts);
  return text.str();
}

// Throws InvalidArgument as "gbio::<routine>: <parts>".
template <class... Parts>
[[noreturn, gnu::cold]] void refuse(std::string_view routine, const Parts&... parts) {
  throw InvalidArgument(concat("gbio::", routine, ": ", parts...));
}

}  // namespace gbio::detail
