// A group for each value of a tag.
#include <cerrno>

#include "host/io/sorted_groups.hpp"
#include "host/runtime/message.hpp"

namespace gbio::io {
namespace {

class TagGroups final : public SortedGroups {
 public:
  TagGroups(const GroupInput& input, std::string tag) : tag_(std::move(tag)) {
    sort(input);
    passed_over = {{untagged_.count, "without the tag " + tag_},
                   {copies_, "secondary or supplementary"},
                   {without_bases_, "without bases"}};
    if (untagged_.count == 0) return;
    if (reads == 0) {
      throw FileError(
          detail::concat("no read has the tag ", tag_, "; the first is ", untagged_.first));
    }
    warnings.push_back(detail::concat("reads without the tag ", tag_, " are in no group (",
                                      untagged_.count, " in all; the first is ", untagged_.first,
                                      ")"));
  }

 private:
  void take(const bam1_t& record, const AlignedReads& file) override {
    if ((record.core.flag & (BAM_FSECONDARY | BAM_FSUPPLEMENTARY)) != 0) {
      ++copies_;
      return;
    }
    const std::uint8_t* const value = bam_aux_get(&record, tag_.c_str());
    if (value == nullptr) {
      if (errno != ENOENT) file.fail("its tags are damaged");
      untagged_.add(untagged_.count > 0 ? ""
                                        : quote(bam_get_qname(&record)) + " of " + file.name());
    } else if (record.core.l_qseq == 0) {
      ++without_bases_;
    } else {
      add(key_of(value, file), record, 0, record.core.l_qseq);
    }
  }

  std::string_view key_of(const std::uint8_t* value, const AlignedReads& file) {
    const auto type = static_cast<char>(*value);
    if (type == 'Z' || type == 'H') return bam_aux2Z(value);
    if (type == 'A') return key_ = bam_aux2A(value);
    if (std::string_view{"cCsSiI"}.find(type) == std::string_view::npos) {
      file.fail("the tag " + tag_ + " holds neither a text nor a whole number");
    }
    return key_ = std::to_string(bam_aux2i(value));
  }

  std::string name_of(const std::string& key) const override { return as_record_name(key); }

  std::string tag_, key_;
  Tally untagged_;
  std::int64_t copies_ = 0, without_bases_ = 0;
};

}  // namespace

std::unique_ptr<GroupSource> GroupSource::by_tag(const GroupInput& input, const std::string& tag) {
  return std::make_unique<TagGroups>(input, tag);
}

}  // namespace gbio::io
