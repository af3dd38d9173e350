#include "tests/pairwise/references.hpp"

#include <ksw2.h>
#include <parasail.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>

namespace gbio::test {
namespace {

class PlainAligner {
 public:
  PlainAligner(const TextPair& pair, const AlignOptions& options)
      : query_(pair.query),
        target_(pair.target),
        options_(options),
        m_(static_cast<int>(query_.size())),
        n_(static_cast<int>(target_.size())),
        band_(std::min(options.band.value_or(m_ + n_), m_ + n_)),
        width_(std::min(n_, 2 * band_) + 1),
        local_(options.mode == AlignMode::local),
        query_begin_(local_ || options.free_ends.query_begin),
        target_begin_(local_ || options.free_ends.target_begin) {
    pieces_.push_back({options.gap, std::max(options.gap, options.extend)});
    if (options.gap < options.extend && options.gap2 && options.gap > *options.gap2 &&
        options.extend < *options.extend2) {
      pieces_.push_back({*options.gap2, *options.extend2});
    }
  }

  std::string align() {
    if (m_ == 0 || n_ == 0) {
      const bool free = m_ > 0 ? query_begin_ || options_.free_ends.query_end
                               : target_begin_ || options_.free_ends.target_end;
      if (options_.mode != AlignMode::global || free || m_ + n_ == 0) return line_of(0, {}, "");
      return line_of(gap(m_ + n_), {0, m_, 0, n_}, std::to_string(m_ + n_) + (m_ > 0 ? "I" : "D"));
    }
    fill();
    return walk(find_end());
  }

 private:
  static constexpr int kNone = -1'500'000'000;
  using States = std::array<int, 5>;  // H, I, D, I2 and D2.
  struct Piece {
    int open, extend;
  };
  struct Spot {
    int i, j;
  };

  int gap(int length) const {
    int best = length == 0 ? 0 : kNone;
    for (const Piece& piece : pieces_) {
      if (length > 0) best = std::max(best, piece.open + (length - 1) * piece.extend);
    }
    return best;
  }
  std::size_t place(int i, int j) const {
    return static_cast<std::size_t>(i) * width_ + j - std::max(0, i - band_);
  }
  int at(int i, int j, int state = 0) const {
    return std::abs(i - j) > band_ ? kNone : cells_[place(i, j)][state];
  }
  int at(Spot spot) const { return at(spot.i, spot.j); }
  int diagonal(int i, int j) const {
    return at(i - 1, j - 1) + options_.matrix.score(query_[i - 1], target_[j - 1]);
  }

  void fill() {
    cells_.assign(static_cast<std::size_t>(m_ + 1) * width_, {kNone, kNone, kNone, kNone, kNone});
    for (int i = 0; i <= m_; ++i) {
      for (int j = std::max(0, i - band_); j <= std::min(n_, i + band_); ++j) {
        States& cell = cells_[place(i, j)];
        if (i == 0 || j == 0) {
          cell[0] = (j == 0 ? query_begin_ : target_begin_) ? 0 : gap(i + j);
          continue;
        }
        cell[0] = std::max(diagonal(i, j), local_ ? 0 : kNone);
        for (int state = 1; state <= 2 * std::ssize(pieces_); ++state) {
          const Piece& piece = pieces_[(state - 1) / 2];
          const int from_i = i - state % 2, from_j = j - 1 + state % 2;
          cell[state] =
              std::max(at(from_i, from_j) + piece.open, at(from_i, from_j, state) + piece.extend);
          cell[0] = std::max(cell[0], cell[state]);
        }
      }
    }
  }

  // The top of an anti-diagonal, or {0, 0} if it has no inner cell.
  Spot top_of(int sum) const {
    std::vector<Spot> line;
    for (int j = std::max({1, sum - m_, (sum - band_) / 2}); j <= std::min(n_, sum - 1); ++j) {
      if (std::abs(sum - 2 * j) <= band_) line.push_back({sum - j, j});
      if (2 * j > sum + band_) break;
    }
    if (line.empty()) return {0, 0};
    Spot top = line.back();
    const auto offer = [&](std::size_t number) {
      if (at(line[number]) > at(top)) top = line[number];
    };
    const std::size_t fours = (line.size() - 1) / 4 * 4;
    for (std::size_t lane = 0; lane < 4; ++lane) {
      for (std::size_t number = lane; number < fours; number += 4) offer(number);
    }
    for (std::size_t number = fours; number < line.size(); ++number) offer(number);
    return top;
  }

  Spot find_end() {
    Spot best{0, 0};
    const bool extends = options_.mode == AlignMode::extend;
    for (int sum = 2; (extends || options_.band || options_.zdrop) && sum <= m_ + n_; ++sum) {
      const Spot top = top_of(sum);
      const int a = top.i - best.i, b = top.j - best.j;
      if (top.i > 0 && at(top) > at(best)) {
        best = top;
      } else if (top.i == 0 ||
                 (options_.zdrop && a >= 0 && b >= 0 &&
                  at(best) - at(top) > *options_.zdrop - std::abs(a - b) * pieces_.back().extend)) {
        stopped_ = true;
        return best;
      }
    }
    std::optional<Spot> end;
    for (int j = 1; j <= n_; ++j) {
      for (int i = local_ || (j == n_ && options_.free_ends.query_end) ? 1 : m_; i <= m_; ++i) {
        const bool competes = local_ || extends || options_.free_ends.target_end || j == n_;
        if (competes && (!end || at(i, j) > at(*end))) end = {i, j};
      }
    }
    if (extends) return at(*end) + options_.end_bonus > at(best) ? *end : best;
    return local_ && at(*end) == 0 ? Spot{0, 0} : *end;
  }

  std::string walk(Spot end) const {
    constexpr std::array<int, 5> kOrders[] = {{0, 1, 2, 3, 4}, {0, 2, 1, 4, 3}, {3, 4, 1, 2, 0}};
    std::string moves;
    auto [i, j] = end;
    for (int state = 0; i > 0 && j > 0;) {
      if (state == 0) {
        if (local_ && at(i, j) == 0) break;
        state = *std::ranges::find_if(
            kOrders[static_cast<int>(options_.ties)], [&, i = i, j = j](int move) {
              return at(i, j) == (move == 0 ? diagonal(i, j) : at(i, j, move));
            });
      }
      if (state == 0) {
        moves += std::toupper(query_[--i]) == std::toupper(target_[--j]) ? '=' : 'X';
        continue;
      }
      const Piece& piece = pieces_[(state - 1) / 2];
      const int score = at(i, j, state);
      moves += state % 2 == 1 ? 'I' : 'D';
      --(state % 2 == 1 ? i : j);
      const bool may_end = score == at(i, j) + piece.open;
      const bool may_go_on = score == at(i, j, state) + piece.extend;
      if (!may_go_on || (may_end && options_.ties == AlignTies::left)) state = 0;
    }
    if (j == 0 && !query_begin_) moves.append(std::exchange(i, 0), 'I');
    if (i == 0 && !target_begin_) moves.append(std::exchange(j, 0), 'D');
    std::string cigar;
    for (auto move = moves.rbegin(); move != moves.rend();) {
      const auto next =
          std::find_if(move, moves.rend(), [&](char other) { return other != *move; });
      cigar += std::to_string(next - move) + *move;
      move = next;
    }
    return line_of(at(end), {i, end.i, j, end.j}, cigar, stopped_);
  }

  const std::string& query_;
  const std::string& target_;
  const AlignOptions& options_;
  int m_, n_, band_, width_;
  bool local_, query_begin_, target_begin_;
  std::vector<Piece> pieces_;
  std::vector<States> cells_;
  bool stopped_ = false;
};

}  // namespace

std::string by_the_rules(const TextPair& pair, const AlignOptions& options) {
  return PlainAligner{pair, options}.align();
}

std::string by_parasail(const TextPair& pair, const AlignOptions& options) {
  const bool dna = options.matrix.size() == 5;
  parasail_matrix_t* const matrix =
      dna ? parasail_matrix_create("ACGT", options.matrix.at(0, 0), options.matrix.at(0, 1))
          : parasail_matrix_copy(parasail_matrix_lookup("blosum62"));
  const char *query = pair.query.data(), *target = pair.target.data();
  const auto m = static_cast<int>(pair.query.size()), n = static_cast<int>(pair.target.size());
  const FreeEnds& free = options.free_ends;
  parasail_result_t* const result =
      options.mode == AlignMode::local
          ? parasail_sw_trace(query, m, target, n, -options.gap, -options.extend, matrix)
      : free.query_begin || free.query_end || free.target_begin || free.target_end
          ? parasail_sg_flags_trace(query, m, target, n, -options.gap, -options.extend, matrix,
                                    free.query_begin, free.query_end, free.target_begin,
                                    free.target_end)
          : parasail_nw_trace(query, m, target, n, -options.gap, -options.extend, matrix);
  parasail_cigar_t* const cigar = parasail_result_get_cigar(result, query, m, target, n, matrix);
  char* const text = parasail_cigar_decode(cigar);
  std::string line = line_of(
      result->score, {cigar->beg_query, result->end_query, cigar->beg_ref, result->end_ref}, text);
  std::free(text);
  parasail_cigar_free(cigar);
  parasail_result_free(result);
  parasail_matrix_free(matrix);
  return line;
}

std::string by_ksw2(const TextPair& pair, const AlignOptions& options) {
  const auto encode = [](const std::string& text) {
    std::vector<std::uint8_t> codes;
    for (const char base : text) {
      codes.push_back(std::min<std::size_t>(std::string_view{"ACGT"}.find(std::toupper(base)), 4));
    }
    return codes;
  };
  const std::vector<std::uint8_t> query = encode(pair.query), target = encode(pair.target);
  const auto m = static_cast<int>(query.size()), n = static_cast<int>(target.size());
  std::int8_t scores[25];
  for (int at = 0; at < 25; ++at) scores[at] = options.matrix.at(at / 5, at % 5);
  const bool extends = options.mode == AlignMode::extend;
  const int flags =
      (options.ties == AlignTies::right ? KSW_EZ_RIGHT : 0) | (extends ? KSW_EZ_EXTZ_ONLY : 0);
  const int zdrop = options.zdrop.value_or(-1);
  ksw_extz_t ez{};
  if (options.gap2) {
    ksw_extd2_sse(nullptr, m, query.data(), n, target.data(), 5, scores,
                  options.extend - options.gap, -options.extend, *options.extend2 - *options.gap2,
                  -*options.extend2, -1, zdrop, options.end_bonus, flags, &ez);
  } else {
    ksw_extz2_sse(nullptr, m, query.data(), n, target.data(), 5, scores,
                  options.extend - options.gap, -options.extend, -1, zdrop, options.end_bonus,
                  flags, &ez);
  }
  std::string cigar;
  for (int at = 0; at < ez.n_cigar; ++at) {
    cigar += std::to_string(ez.cigar[at] >> 4) + "MID"[ez.cigar[at] & 15];
  }
  std::free(ez.cigar);
  if (!extends && ez.zdropped == 0) return line_of(ez.score, {0, m, 0, n}, cigar);
  if (ez.reach_end != 0) return line_of(ez.mqe, {0, m, 0, ez.mqe_t + 1}, cigar);
  return line_of(ez.max, {0, ez.max_q + 1, 0, ez.max_t + 1}, cigar, ez.zdropped != 0);
}

}  // namespace gbio::test
