// LU and Cholesky of middle orders, with their solves; see panels.cuh.
#include "kernels/factor/elimination.cuh"
#include "kernels/factor/panels.cuh"

namespace gbio::detail::factor {
namespace {

// How many columns beyond a panel are updated before the next is factored. Looking ahead pays only
// if the first panel, which keeps some warps `busy`, leaves others free.
GBIO_DEVICE int near_columns(const Warps& warps, int busy) {
  return warps.count > busy ? kWidePanel : kMaxExtent;
}

// The right-hand sides are further columns. The first warp factors each panel alone, so that the
// search for a pivot needs no barrier.
template <class T>
class PanelLu {
  using Matrix = PanelTile<T>;

 public:
  static constexpr Method kMethod = Method::lu;
  template <class>
  using Item = std::int32_t;

  GBIO_DEVICE static int run(Team& team, const Job& job,
                             const Entry<Tile, T, std::int32_t>& entry) {
    const Tile<T>& a = entry.a;
    const PanelLu lu{
        {{a.first, a.pitch, a.rows, a.cols + entry.b.cols}}, entry.list, job.offset + 1};
    const Warps warps = Warps::of_block();
    const int near = near_columns(warps, 1);
#pragma unroll 1
    for (int k = 0; k < entry.list.rows; k += kWidePanel) {
      if (warps.index == 0) {
        with_slots(a.rows - k, [&](auto slots) { lu.template factor_panel<slots>(k); });
      }
      lu.a_.template update<false>(warps.after(1), k - kWidePanel, k + near, kMaxExtent);
      __syncthreads();
      lu.finish_rows(team, k);
      __syncthreads();
      lu.a_.template update<false>(warps, k, k + kWidePanel, k + kWidePanel + near);
      __syncthreads();
    }
    substitute_back(warps, a, {a.first + a.cols, a.pitch, a.rows, entry.b.cols});
    return first_zero_of_team<warp::kLanes, kMostSlots>(a, entry.list.rows);
  }

 private:
  GBIO_DEVICE PanelLu(const Matrix& a, const Tile<std::int32_t>& pivots, int base)
      : a_(a), pivots_(pivots), base_(base) {}

  template <int kSlots>
  GBIO_DEVICE void factor_panel(int k) const {
    Elimination<T, warp::kLanes, kSlots, kWidePanel> panel;
    const auto place_of = [](int s) { return s * warp::kLanes + warp::lane(); };
    const auto has = [&](int s) { return s + 1 < kSlots || k + place_of(s) < a_.rows; };
#pragma unroll
    for (int s = 0; s < kSlots; ++s) {
      panel.start(s, place_of(s), has(s));
      a_.read(min(k + place_of(s), a_.rows - 1), k, a_.cols - k, panel.rows[s]);
    }
#pragma unroll
    for (int c = 0; c < kWidePanel; ++c) {
      if (k + c >= pivots_.rows) break;
      panel.eliminate(c);
    }
    warp::sync();
#pragma unroll
    for (int s = 0; s < kSlots; ++s) {
      if (!has(s)) break;
      const int row = k + panel.place_of(s);
      a_.write(row, k, a_.cols - k, panel.rows[s]);
      if (!panel.is_open(s)) pivots_.first[row] = base_ + k + panel.source_of(s);
    }
  }

  // Exchanges the rows on both sides of the panel, and solves for those of U on its right.
  GBIO_DEVICE void finish_rows(const Team& team, int k) const {
    const int count = pivots_.rows - k;
#pragma unroll 1
    for (int other = team.rank * Matrix::kUnit; other < max(k, a_.cols - kWidePanel);
         other += team.size * Matrix::kUnit) {
      const int col = other < k ? other : other + kWidePanel;
      int sources[kWidePanel];
#pragma unroll
      for (int c = 0; c < kWidePanel; ++c) sources[c] = c < count ? pivots_.first[k + c] : 0;
      typename Matrix::Unit top[kWidePanel] = {};
#pragma unroll
      for (int c = 0; c < kWidePanel; ++c) {
        if (c >= count) continue;
        top[c] = a_.unit(sources[c] - base_, col);
        a_.set_unit(sources[c] - base_, col, a_.unit(k + c, col));
      }
      if (col > k) solve_unit(k, top);
#pragma unroll
      for (int c = 0; c < kWidePanel; ++c) {
        if (c < count) a_.set_unit(k + c, col, top[c]);
      }
    }
  }

  GBIO_DEVICE void solve_unit(int k, typename Matrix::Unit (&top)[kWidePanel]) const {
#pragma unroll
    for (int c = 1; c < kWidePanel; ++c) {
      typename Matrix::PanelRow left;
      a_.read(min(k + c, a_.rows - 1), k, c, left);
#pragma unroll
      for (int l = 0; l < c; ++l) {
#pragma unroll
        for (int i = 0; i < Matrix::kUnit; ++i) top[c][i] -= left[l] * top[l][i];
      }
    }
  }

  const Matrix a_;
  const Tile<std::int32_t>& pivots_;
  const int base_;  // The number of the first row in the list of pivots.
};

// The right-hand sides are further rows. Every warp that has rows of a panel also factors the
// panel's *corner*, which is its first eight rows, so that it need not wait for another.
template <class T>
class PanelCholesky {
  using Matrix = PanelTile<T>;
  using PanelRow = typename Matrix::PanelRow;

 public:
  static constexpr Method kMethod = Method::cholesky;
  template <class>
  using Item = T;

  GBIO_DEVICE static int run(Team& team, const Job&, const Entry<Tile, T, T>& entry) {
    const int n = entry.a.rows;
    const Matrix a{{entry.a.first, entry.a.pitch, n + entry.b.cols, n}};
    const Warps warps = Warps::of_block();
    const int near = near_columns(warps, divide_up(n, warp::kLanes));
    int info = 0;
#pragma unroll 1
    for (int k = 0; k < n; k += kWidePanel) {
      const int corner_row = k + warp::lane() % kWidePanel;
      const int shares = max(divide_up(a.rows - k - kWidePanel, warp::kLanes), 1);
      a.template update<true>(warps.after(shares), k - kWidePanel, k + near, n);
      PanelRow corner = {};
#pragma unroll 1
      for (int share = warps.index; share < shares; share += warps.count) {
        const int row = k + kWidePanel + share * warp::kLanes + warp::lane();
        PanelRow own;
        a.read(min(corner_row, a.rows - 1), k, n - k, corner);
        a.read(row < a.rows ? row : k, k, n - k, own);
        const int failed = factor_panel(n - k, corner, own);
        if (info == 0 && failed != 0) info = k + failed;
        if (row < a.rows) a.write(row, k, n - k, own);
      }
      __syncthreads();
      if (team.rank < kWidePanel && corner_row < a.rows) a.write(corner_row, k, n - k, corner);
      a.template update<true>(warps, k, k + kWidePanel, k + kWidePanel + near);
      __syncthreads();
    }
    substitute_back(warps, entry.a.transposed(), {&a(n, 0), 1, n, entry.b.cols, a.pitch});
    return info;
  }

 private:
  // Returns the first column, counted from 1, whose diagonal element is not positive, or 0.
  GBIO_DEVICE static int factor_panel(int width, PanelRow& corner, PanelRow& own) {
    int failed = 0;
#pragma unroll
    for (int c = 0; c < kWidePanel; ++c) {
      // Passed round before it is scaled, the column need not wait for the root.
      PanelRow column;
#pragma unroll
      for (int j = c; j < kWidePanel; ++j) column[j] = warp::from(corner[c], j);
      const T square = column[c];
      if (failed == 0 && c < width && !(square > 0)) failed = c + 1;
      const Root<T> root = root_of(c < width ? square : 1);
      const T multiplier = corner[c] * root.inverse;
      corner[c] = warp::lane() == c ? root.value : multiplier;
      own[c] *= root.inverse;
#pragma unroll
      for (int j = c + 1; j < kWidePanel; ++j) {
        const T beside = column[j] * root.inverse;
        corner[j] -= multiplier * beside;
        own[j] -= own[c] * beside;
      }
    }
    return failed;
  }
};

template <class Algorithm, class T>
__global__ void __launch_bounds__(kMaxThreads, sizeof(T) == 4 ? 3 : 2)
    in_panels(const __grid_constant__ TeamArgs args) {
  Team team{args.tiling.team};
  run_on_tiles<Algorithm, T, Tiling::Access::joined>(args, team);
}

template <class T>
Kernel<TeamArgs> panel_kernel_as(Method method) {
  return method == Method::lu ? kernel_handle<in_panels<PanelLu<T>, T>>()
                              : kernel_handle<in_panels<PanelCholesky<T>, T>>();
}

}  // namespace

Kernel<TeamArgs> panel_kernel(Method method, NumberType type) {
  return type == NumberType::f32 ? panel_kernel_as<float>(method) : panel_kernel_as<double>(method);
}

}  // namespace gbio::detail::factor
