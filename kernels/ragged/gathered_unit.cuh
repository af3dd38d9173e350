// The part of a product on entries of one shape that a block works on: many whole entries, or one
// tile of one.
#pragma once

#include "kernels/matmul/result.cuh"
#include "kernels/ragged/addresses.cuh"
#include "kernels/ragged/gather.cuh"

namespace gbio::detail::ragged {

template <class T, class From>
class GatheredUnit {
 public:
  using Input = GatheredBox<T, From>;
  using Result = GatheredBox<T, From, true>;

  // As in level3::Unit, but in half of the registers.
  const int entry, row, col, entries, rows, cols;

  GBIO_DEVICE explicit GatheredUnit(const GatheredArgs<T>& args)
      : GatheredUnit(args, {args.gathering.split, level3::unit_of_block(), args.product.batch_count,
                            args.product.m, args.product.n}) {}

  // Whether `part` has an element in a rectangle that starts so far into the tile.
  GBIO_DEVICE bool touches(int down, int across, int height, int width) const {
    return level3::Product{.part = product_.part}.touches(row + down, col + across, height, width);
  }

  // Reads and checks the addresses. False if there is nothing to do. For the whole block.
  GBIO_DEVICE bool find_operands() {
    if (level3::unit_of_block() >= gathering_.split.units || !touches(0, 0, rows, cols))
      return false;
    const bool is_first_tile = row == 0 && col == 0;
    if constexpr (From::kIsSingle) {
      const bool reports = is_first_tile && threadIdx.x == 0;
      if (reports) prefetch_for_later_block(product_, entry, 1);
      own_ = addresses_of(product_, entry, reports);
      alignment_ = alignment_of(own_);
      return own_.c != 0;
    } else {
      if (gathering_.has_bulk_runs) bulk_loads().prepare();
      Addresses all{};
      bool are_good = true;
#pragma unroll 1
      for (int e = threadIdx.x; e < entries; e += blockDim.x) {
        prefetch_for_later_block(product_, entry + e, gathering_.split.entries);
        const Addresses own = addresses_of(product_, entry + e, is_first_tile);
        const auto record = [&](int operand, std::uintptr_t address) {
          *at_shared_address<std::uintptr_t>(table(operand) + e * kAddress) = address;
        };
        record(0, own.a);
        record(1, own.b);
        record(2, own.c);
        all = {all.a | own.a, all.b | own.b, all.c | own.c};
        are_good = are_good && own.c != 0;
      }
      const Alignment own = alignment_of(all);
      alignment_.is_on_chunks = __syncthreads_or(!own.is_on_chunks || !are_good) == 0;
      alignment_.is_planned =
          alignment_.is_on_chunks || __syncthreads_or(!own.is_planned || !are_good) == 0;
      return true;
    }
  }

  // A tile on the diagonal of a syrk loads its input once.
  GBIO_DEVICE bool b_is_a() const { return gathering_.mirrors && row == col; }

  // The inputs, from depth 0 on.
  GBIO_DEVICE Input a() const {
    return input(0, product_.a, gathering_.a, gathering_.a.offset, row);
  }
  GBIO_DEVICE Input b() const {
    return input(1, product_.b, gathering_.b, (b_is_a() ? gathering_.a : gathering_.b).offset, col);
  }
  GBIO_DEVICE Result c() const {
    Result box{product_.c, gathering_.c, memory() + gathering_.c.offset, origins(2), alignment_,
               row,        col};
    box.resize(rows, cols, level3::band_of(product_.part, row, col));
    return box;
  }

  // Starts to load so many depths of both inputs, and then whatever also() starts.
  template <class Also>
  GBIO_DEVICE void start_load(Input& a, Input& b, int depths, int stage, const Also& also) const {
    product_.a.along_depth ? a.resize(rows, depths) : a.resize(depths, rows);
    product_.b.along_depth ? b.resize(cols, depths) : b.resize(depths, cols);
    a.start_load(stage);
    if (!b_is_a()) b.start_load(stage);
    also();
    a.load_ends(stage);
    if (!b_is_a()) b.load_ends(stage);
  }

  // Brings all of the operands into shared memory. For the whole block.
  GBIO_DEVICE void load(Input& a, Input& b, const Result& c) const {
    start_load(a, b, product_.k, 0, [&] {
      if (reads_c()) c.start_load();
    });
    if (reads_c()) c.load_ends();
    await_loads();
  }
  GBIO_DEVICE void await_loads() const {
    await_copies();
    if (gathering_.has_bulk_runs) bulk_loads().await();
  }

  // A beta in memory is taken to need it.
  GBIO_DEVICE bool reads_c() const {
    return args_.scalars.beta.pointer != nullptr || !is_zero(args_.scalars.beta.value);
  }
  // Host values, the usual kind, skip the arithmetic of addresses.
  GBIO_DEVICE level3::Blend<T> blend(int e) const {
    const auto& [alpha, beta] = args_.scalars;
    if (alpha.pointer == nullptr && beta.pointer == nullptr) return {alpha.value, beta.value};
    return {alpha[entry + e], beta[entry + e]};
  }

 private:
  static constexpr int kAddress = sizeof(std::uintptr_t);

  GBIO_DEVICE GatheredUnit(const GatheredArgs<T>& args, const level3::Unit& unit)
      : entry(static_cast<int>(unit.entry)),
        row(static_cast<int>(unit.row)),
        col(static_cast<int>(unit.col)),
        entries(unit.entries),
        rows(unit.rows),
        cols(unit.cols),
        args_(args),
        product_(args.product),
        gathering_(args.gathering) {}

  static GBIO_DEVICE int memory() { return shared_address(dynamic_shared<char>()); }
  GBIO_DEVICE int table(int operand) const {
    return memory() + gathering_.addresses_offset + operand * gathering_.split.entries * kAddress;
  }

  GBIO_DEVICE BlockBulkLoads bulk_loads() const { return {table(3)}; }

  GBIO_DEVICE From origins(int operand) const {
    if constexpr (From::kIsSingle) {
      return {operand == 0 ? own_.a : operand == 1 ? own_.b : own_.c};
    } else {
      return {entries, table(operand), bulk_loads()};
    }
  }

  GBIO_DEVICE Alignment alignment_of(const Addresses& own) const {
    const auto beyond = [](std::uintptr_t address, const Placement& placement) {
      return static_cast<int>(address) & (placement.alignment - 1);
    };
    return {(beyond(own.a, gathering_.a) | beyond(own.b, gathering_.b) |
             beyond(own.c, gathering_.c)) == 0,
            (own.a | own.b | own.c) % kChunk == 0};
  }

  GBIO_DEVICE Input input(int number, const UniformOperand& operand, const Placement& placement,
                          int offset, int outer) const {
    return {operand,
            placement,
            memory() + offset,
            origins(number),
            alignment_,
            operand.along_depth ? outer : 0,
            operand.along_depth ? 0 : outer};
  }

  const GatheredArgs<T>& args_;
  const UniformProduct& product_;
  const Gathering& gathering_;
  Addresses own_ = {};  // Those of a single entry.
  Alignment alignment_ = {};
};

}  // namespace gbio::detail::ragged
