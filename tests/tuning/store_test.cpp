// The lookup and file rules, on described devices.
#include "host/tuning/store.hpp"

#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <locale>

#include "host/tuning/record.hpp"
#include "tests/support/backends.hpp"
#include "tests/tuning/scratch_directory.hpp"

namespace gbio::test {
namespace {

namespace fs = std::filesystem;
using detail::format_record;
using detail::Store;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Optional;
using testing::SizeIs;

const DeviceInfo kGpu{"Example GPU", 90, 132};

TuningKey key_of(int n) { return TuningKey{"axpy", 1}.add("n", n); }

TuningRecord record_of(int n, int threads, const DeviceInfo& gpu = kGpu) {
  return {gpu.name, gpu.compute_capability, gpu.multiprocessors,
          13000,    key_of(n).text(),       {{"threads", threads}},
          1.25e-3};
}

std::vector<std::string> offers(Store& store, const TuningKey& key, const DeviceInfo& gpu = kGpu) {
  std::vector<std::string> offers;
  const auto candidates = store.cache_of(gpu)->candidates(key);
  for (const auto& [params, origin] : *candidates) {
    offers.push_back(params.text() + ", " + to_string(origin));
  }
  return offers;
}

// Runs `body` in a process of its own.
template <class Body>
pid_t spawn(const Body& body) {
  const pid_t child = fork();
  if (child != 0) return child;
  try {
    body();
  } catch (...) {
    _exit(1);
  }
  _exit(0);
}

int status_of(pid_t child) {
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

class Records : public testing::Test {
 protected:
  fs::path path(const char* name) const { return scratch_.path() / name; }
  fs::path cache() const { return path("cache"); }
  std::vector<fs::path> files() const { return {fs::directory_iterator{cache()}, {}}; }
  Store open() const { return Store{{.user_cache = cache()}}; }

  void save(const std::vector<TuningRecord>& records) const {
    Store store = open();
    store.add(records);
    store.save();
  }
  static void write(const fs::path& file, const std::string& text) {
    std::ofstream{file, std::ios::binary} << text;
  }

 private:
  ScratchDirectory scratch_;
};

TEST_F(Records, LevelsAreOfferedInOrderAndOnlyToTheirDevice) {
  const DeviceInfo sibling{"Sibling GPU", 90, 114};
  const DeviceInfo partition{kGpu.name, 90, 16};
  const std::string tables =
      format_record(record_of(1, 4, sibling)) + format_record(record_of(1, 3));
  write(path("site"), format_record(record_of(1, 1)));
  save({record_of(1, 2)});
  Store store{{path("site"), cache(), tables}};
  EXPECT_THAT(offers(store, key_of(1)),
              ElementsAre("threads=1, tuning path", "threads=2, user cache",
                          "threads=3, built-in for the device",
                          "threads=4, built-in for the architecture"));
  EXPECT_THAT(offers(store, key_of(1), partition),
              ElementsAre("threads=3, built-in for the architecture",
                          "threads=4, built-in for the architecture"));
  EXPECT_THAT(offers(store, key_of(1), {"Older GPU", 80, 132}), IsEmpty());
  EXPECT_THAT(offers(store, key_of(2)), IsEmpty());
  EXPECT_THAT(offers(store, TuningKey{"axpy", 2}.add("n", 1)), IsEmpty());
  EXPECT_EQ(store.diagnostic(), std::nullopt);
}

TEST_F(Records, ReadingCreatesNothingAndLookupsTouchNoFile) {
  EXPECT_EQ(open().diagnostic(), std::nullopt);
  EXPECT_FALSE(fs::exists(cache()));
  save({record_of(1, 2)});
  Store store = open();
  fs::remove_all(cache());
  EXPECT_THAT(offers(store, key_of(1)), ElementsAre("threads=2, user cache"));
  store.reload(store.sources());
  EXPECT_THAT(offers(store, key_of(1)), IsEmpty());
}

TEST_F(Records, ACacheServesAsAnotherUsersTuningPath) {
  save({record_of(1, 2), record_of(2, 3)});
  Store store{{.tuning_path = cache()}};
  EXPECT_THAT(offers(store, key_of(2)), ElementsAre("threads=3, tuning path"));
  EXPECT_THAT(Store{{.tuning_path = path("absent")}}.diagnostic(), Optional(HasSubstr("absent")));
}

TEST_F(Records, TheLastWriteOfAKeyWins) {
  Store first = open();
  first.add({record_of(1, 2)});
  first.save();
  save({record_of(1, 3)});
  first.save();
  EXPECT_THAT(files(), SizeIs(1));
  first.reload(first.sources());
  EXPECT_THAT(offers(first, key_of(1)), ElementsAre("threads=3, user cache"));
}

TEST_F(Records, EightWritersLoseNothingAndACutRecordCostsOnlyItself) {
  std::vector<pid_t> writers(8);
  for (int writer = 0; writer < 8; ++writer) {
    writers[writer] = spawn([&] {
      Store store = open();
      for (int i = 0; i < 50; ++i) {
        store.add({record_of(50 * writer + i, writer)});
        if (i % 5 == 0) store.add({record_of(-1, writer)});
        store.save();
      }
      if (open().diagnostic()) throw Error("a reader saw half a record");
    });
  }
  for (const pid_t writer : writers) EXPECT_EQ(status_of(writer), 0);
  Store store = open();
  for (int n = 0; n < 400; ++n) {
    ASSERT_THAT(offers(store, key_of(n)),
                ElementsAre("threads=" + std::to_string(n / 50) + ", user cache"));
  }
  EXPECT_THAT(store.records(), SizeIs(401));
  EXPECT_THAT(files(), SizeIs(401));

  const fs::path victim = files().front();
  fs::resize_file(victim, fs::file_size(victim) / 2);
  EXPECT_THAT(open().records(), SizeIs(400));
}

TEST_F(Records, AWriterKilledMidwayLeavesTheOldRecord) {
  save({record_of(1, 2)});
  const int status = status_of(spawn([&] {
    const rlimit forty_bytes{40, 40};
    setrlimit(RLIMIT_FSIZE, &forty_bytes);
    std::signal(SIGXFSZ, [](int) { std::raise(SIGKILL); });
    save({record_of(1, 3)});
  }));
  ASSERT_TRUE(WIFSIGNALED(status));
  ASSERT_THAT(files(), SizeIs(2));
  Store store = open();
  EXPECT_THAT(offers(store, key_of(1)), ElementsAre("threads=2, user cache"));
  EXPECT_EQ(store.diagnostic(), std::nullopt);
  EXPECT_EQ(store.clear(), 1U);
  EXPECT_THAT(files(), IsEmpty());
}

TEST_F(Records, ADamagedRecordIsAMissWithADiagnosticAndStaysOnDisk) {
  const std::string good = format_record(record_of(1, 256));
  const auto edited = [&](const std::string& from, const std::string& to) {
    std::string body = good.substr(0, good.rfind('\t'));
    body.replace(body.find(from), from.size(), to);
    return body + '\t' + detail::hash_of(body) + '\n';
  };
  save({record_of(1, 256)});
  const fs::path file = files().front();
  for (const auto& [text, why] : std::vector<std::pair<std::string, std::string>>{
           {"", "empty"},
           {good.substr(0, good.size() / 2), "9 fields"},
           {good + std::string(5000, '\n'), "larger than"},
           {std::string(100, '\0'), "not text"},
           {"threads=256\n", "not a tuning record"},
           {edited("tuning-1", "tuning-2"), "newer"},
           {edited("=256", "=99999999999999999999"), "a parameter"},
           {edited("\t132", "\t-1"), "multiprocessor count"},
           {edited("\t1250000", "\t0"), "the time"}}) {
    write(file, text);
    const Store store = open();
    EXPECT_THAT(store.records(), IsEmpty()) << why;
    EXPECT_THAT(store.diagnostic(), Optional(AllOf(HasSubstr(file.string()), HasSubstr(why))));
    EXPECT_EQ(fs::file_size(file), text.size());
  }
  fs::remove(file);
  ASSERT_EQ(mkfifo(file.c_str(), 0600), 0);
  EXPECT_THAT(open().diagnostic(), Optional(HasSubstr("not a file")));
}

TEST_F(Records, NoCutOrFlippedBitGivesAnotherRecord) {
  std::string line = format_record(record_of(1, 256));
  line.pop_back();
  for (std::size_t at = 0; at < line.size(); ++at) {
    ASSERT_THAT(detail::parse_records(line.substr(0, at)).records, IsEmpty()) << at;
    for (int bit = 0; bit < 8; ++bit) {
      std::string flipped = line;
      flipped[at] = static_cast<char>(flipped[at] ^ 1 << bit);
      ASSERT_THAT(detail::parse_records(flipped).records, IsEmpty()) << flipped;
    }
  }
}

TEST_F(Records, WithoutAWritableHomeRecordsHoldInMemory) {
  write(path("file"), "not a directory");
  for (const fs::path& directory : {fs::path{}, path("file") / "gbio"}) {
    Store store{{.user_cache = directory}};
    store.add({record_of(1, 2)});
    EXPECT_THAT(message_of<Error>([&] { store.save(); }), HasSubstr("cannot save"));
    store.reload(store.sources());
    EXPECT_THAT(offers(store, key_of(1)), ElementsAre("threads=2, user cache"));
    EXPECT_EQ(store.diagnostic(), std::nullopt);
  }
}

TEST_F(Records, FrozenRanksAgreeAfterABroadcast) {
  save({record_of(2, 7)});
  Store root{{}};
  root.add({record_of(1, 2), record_of(1, 9, {"Another GPU", 80, 108})});
  Store rank = open();
  rank.add(detail::parse_records(root.export_text()).records);
  EXPECT_NE(rank.digest(kGpu), root.digest(kGpu));
  rank.freeze(true);
  EXPECT_THAT(offers(rank, key_of(2)), IsEmpty());
  EXPECT_THAT(offers(rank, key_of(1)), ElementsAre("threads=2, user cache"));
  EXPECT_EQ(rank.digest(kGpu), root.digest(kGpu));

  write(path("export"), root.export_text());
  EXPECT_EQ(Store{{.tuning_path = path("export")}}.digest(kGpu), root.digest(kGpu));
  rank.add({record_of(1, 3)});
  EXPECT_NE(rank.digest(kGpu), root.digest(kGpu));
}

TEST_F(Records, WhatAProcessHasSavedStillCountsOnceItIsFrozen) {
  Store store = open();
  store.add({record_of(1, 2)});
  store.save();
  store.reload(store.sources());
  store.freeze(true);
  EXPECT_THAT(offers(store, key_of(1)), ElementsAre("threads=2, user cache"));
}

TEST_F(Records, NamesThatWouldBreakTheFormatAreRefused) {
  Store store = open();
  TuningRecord record = record_of(1, 2);
  record.params = {{"a=1 b", 2}};
  EXPECT_THROW(store.add({record_of(2, 2), record}), InvalidArgument);
  record = record_of(1, 2);
  record.key = "two\nlines";
  EXPECT_THROW(store.add({record}), InvalidArgument);
  EXPECT_THAT(store.records(), IsEmpty());
}

TEST_F(Records, TheLocaleHasNoEffect) {
  struct Grouping : std::numpunct<char> {
    char do_thousands_sep() const override { return '.'; }
    std::string do_grouping() const override { return "\3"; }
  };
  const std::locale usual = std::locale::global({std::locale::classic(), new Grouping});
  save({record_of(1, 1024)});
  const std::string text = open().export_text();
  std::locale::global(usual);
  EXPECT_THAT(text, HasSubstr("\t13000\taxpy version=1 n=1\tthreads=1024\t1250000\t"));
}

// The fixture was written by gbio 0.1. Never regenerate it: add another for a new format.
TEST_F(Records, ThoseOfTheFirstReleaseCanBeRead) {
  const auto records = Store{{.user_cache = GBIO_FIXTURES "/format-1"}}.records();
  ASSERT_THAT(records, SizeIs(1));
  const TuningRecord& record = records.front();
  EXPECT_EQ(record.key, "axpy version=1 n=1");
  EXPECT_EQ(record.params, (Params{{"threads", 256}}));
  EXPECT_DOUBLE_EQ(record.seconds, 1.25e-3);
  DeviceInfo gpu = kGpu;
  gpu.driver_version = 13000;
  EXPECT_TRUE(record.is_for(gpu));
  EXPECT_FALSE(record.is_stale(gpu));
  gpu.driver_version = 13010;
  EXPECT_TRUE(record.is_stale(gpu));
}

TEST_F(Records, TheBuiltInTablesAreIntact) {
  const Store store{{.built_in = detail::StoreSources::from_environment().built_in}};
  EXPECT_EQ(store.diagnostic(), std::nullopt);
}

TEST_F(Records, TheH100HasATableThatOnlyItsArchitectureBorrows) {
  Store store{{.built_in = detail::StoreSources::from_environment().built_in}};
  const auto origins = [&](const DeviceInfo& device) {
    std::vector<Origin> found;
    const auto candidates = store.cache_of(device)->candidates({"select_all", 1});
    for (const detail::Candidate& candidate : *candidates) found.push_back(candidate.origin);
    return found;
  };
  constexpr Origin kBorrowed = Origin::built_in_architecture;
  EXPECT_THAT(origins({"NVIDIA H100 80GB HBM3", 90, 132}), ElementsAre(Origin::built_in_device));
  EXPECT_THAT(origins({"NVIDIA H200", 90, 132}), ElementsAre(kBorrowed));
  EXPECT_THAT(origins({"NVIDIA H100 PCIe", 90, 114}), ElementsAre(kBorrowed));
  EXPECT_TRUE(origins({"NVIDIA A100", 80, 108}).empty());
}

}  // namespace
}  // namespace gbio::test
