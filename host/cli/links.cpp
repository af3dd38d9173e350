#include "host/cli/links.hpp"

namespace gbio::cli {

void expand_abbreviations(std::string_view program, std::vector<std::string>& arguments) {
  constexpr std::string_view kOfRacon =
      " --include-unpolished --fragment-correction --window-length --quality-threshold"
      " --error-threshold --no-trimming --match --mismatch --gap --threads --version --help"
      " --cudapoa-batches --cuda-banded-alignment --cudaaligner-batches --cudaaligner-band-width ";
  constexpr std::string_view kOfSpoa =
      " --algorithm --result --min-coverage --dot --strand-ambiguous --version --help ";
  const std::string_view options = program == "racon" || program == "polish" ? kOfRacon
                                   : program == "spoa"                       ? kOfSpoa
                                                                             : "";
  for (std::string& word : arguments) {
    if (word == "--") break;
    const std::string start = ' ' + word.substr(0, word.find('='));
    const std::size_t at = options.find(start);
    if (!word.starts_with("--") || at == options.npos || at != options.rfind(start)) continue;
    word.replace(0, start.size() - 1, options.substr(at + 1, options.find(' ', at + 1) - at - 1));
  }
}

}  // namespace gbio::cli
