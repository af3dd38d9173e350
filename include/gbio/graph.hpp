/// @file
/// Calls that are recorded once, launched many times, and updated in place.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "gbio/matmul.hpp"
#include "gbio/routine.hpp"
#include "gbio/transpose.hpp"

struct CUgraph_st;
struct CUgraphExec_st;
struct CUgraphNode_st;

namespace gbio {

/// Any node of a graph, for use in dependencies.
class AnyNode {
 private:
  friend class Graph;
  std::uint64_t graph_ = 0;
  std::size_t index_ = 0;
};

/// A node that can be updated with another call of the same kind, and with no other.
template <class Call>
class Node : public AnyNode {
 public:
  Node() = default;

 private:
  friend class Graph;
  explicit Node(const AnyNode& node) : AnyNode(node) {}
};

/// The kinds of node that are not routines.
struct CopyNode;
struct MemsetNode;

namespace detail {

/// A kernel with its shape and the bytes of each argument.
struct KernelCall {
  const void* function = nullptr;
  LaunchShape shape;
  std::vector<std::vector<unsigned char>> arguments;
};

template <class... Parameters>
KernelCall kernel_call(void (*function)(Parameters...), const LaunchShape& shape,
                       const std::remove_cv_t<Parameters>&... arguments) {
  static_assert((std::is_trivially_copyable_v<Parameters> && ...));
  const auto bytes = [](const void* first, std::size_t count) {
    const auto* begin = static_cast<const unsigned char*>(first);
    return std::vector<unsigned char>(begin, begin + count);
  };
  static_cast<void>(bytes);  // A kernel may have no parameters.
  return {portable_kernel(function), shape, {bytes(&arguments, sizeof arguments)...}};
}

}  // namespace detail

/// Calls and their dependencies: a CUDA graph on a GPU context, and a list in dependency order on a
/// CPU context.
///
/// The graph owns its nodes' scratch memory. Operands stay the caller's, and must outlive the
/// launches. Host scalars are fixed when a node is added or updated; scalars in memory are read at
/// each launch. One thread at a time may use a graph.
///
/// A member that throws has changed nothing. A node of another graph, or of none, is an
/// `InvalidArgument`.
class Graph {
 public:
  /// The nodes that must finish before a new one starts.
  using After = std::vector<AnyNode>;

  explicit Graph(const Context& ctx);
  /// Puts its nodes into the caller's `cudaGraph_t`, which it never destroys. This object must
  /// outlive every launch of that graph.
  Graph(const Context& ctx, CUgraph_st* graph);
  ~Graph();
  Graph(Graph&& other) noexcept;
  Graph& operator=(Graph&& other) noexcept;

  /// Adds a call of any routine, with the parameters that a direct call would use now.
  /// @throws InvalidArgument as the direct call would.
  template <class Call>
  Node<Call> add(Call call, const After& after = {}) {
    return Node<Call>{add_routine(std::make_shared<Call>(std::move(call)), after)};
  }

  /// Replaces a node's call for all later launches; those already enqueued are unaffected.
  ///
  /// The node changes in place unless the new call has more steps than the node ever had; the next
  /// launch then instantiates the graph again. Once the CUDA graph is the caller's or `native()`
  /// has been called, BLAS and transpose nodes always change in place, at some cost in speed for
  /// a long product or a large solve.
  template <class Call>
  void update(Node<Call> node, Call call) {
    update_routine(node, std::make_shared<Call>(std::move(call)));
  }

  /// Short for `add` and `update` of a `Transpose`: b = the transpose of a.
  template <class B, class T = detail::ValueOf<B>>
  Node<Transpose> transpose(detail::Given<MatrixBatch<const T>> a, B&& b, const After& after = {}) {
    return add(Transpose{a, b}, after);
  }
  template <class B, class T = detail::ValueOf<B>>
  void update_transpose(Node<Transpose> node, detail::Given<MatrixBatch<const T>> a, B&& b) {
    update(node, Transpose{a, b});
  }

  /// Short for `add` and `update` of a `Matmul`: c = a * b.
  template <class C, class T = detail::ValueOf<C>>
  Node<Matmul> matmul(detail::Given<MatrixBatch<const T>> a, detail::Given<MatrixBatch<const T>> b,
                      C&& c, const After& after = {}) {
    return add(Matmul{a, b, c}, after);
  }
  template <class C, class T = detail::ValueOf<C>>
  void update_matmul(Node<Matmul> node, detail::Given<MatrixBatch<const T>> a,
                     detail::Given<MatrixBatch<const T>> b, C&& c) {
    update(node, Matmul{a, b, c});
  }

  /// Adds a copy between two ranges that do not overlap, in any kinds of memory.
  Node<CopyNode> copy(void* to, const void* from, std::size_t bytes, const After& after = {});
  void update_copy(Node<CopyNode> node, void* to, const void* from, std::size_t bytes);

  /// Adds setting each of `bytes` bytes of device or managed memory to `value`.
  Node<MemsetNode> memset(void* to, unsigned char value, std::size_t bytes,
                          const After& after = {});
  void update_memset(Node<MemsetNode> node, void* to, unsigned char value, std::size_t bytes);

  /// Adds a launch of your own `__global__` function. With an empty grid it does nothing.
  /// @throws InvalidArgument on a CPU context.
  /// @throws DeviceError if CUDA refuses the shape.
  template <class... Parameters>
  Node<void(Parameters...)> kernel(void (*function)(Parameters...), const LaunchShape& shape,
                                   const std::remove_cv_t<Parameters>&... arguments) {
    return Node<void(Parameters...)>{
        add_kernel(detail::kernel_call(function, shape, arguments...), {})};
  }
  /// The same, after other nodes.
  template <class... Parameters>
  Node<void(Parameters...)> kernel(const After& after, void (*function)(Parameters...),
                                   const LaunchShape& shape,
                                   const std::remove_cv_t<Parameters>&... arguments) {
    return Node<void(Parameters...)>{
        add_kernel(detail::kernel_call(function, shape, arguments...), after)};
  }
  template <class... Parameters>
  void update_kernel(Node<void(Parameters...)> node, void (*function)(Parameters...),
                     const LaunchShape& shape, const std::remove_cv_t<Parameters>&... arguments) {
    update_kernel_call(node, detail::kernel_call(function, shape, arguments...));
  }

  /// Makes `second` wait for `first`.
  /// @throws InvalidArgument if that would close a cycle.
  void precede(AnyNode first, AnyNode second);

  /// Prepares the graph for launching, anew each time. `launch` does so when it has to.
  void instantiate();
  /// On a GPU context, enqueues the graph on the context's stream and returns. On a CPU context,
  /// returns once every node has run.
  void launch();
  /// How often the graph has been instantiated.
  std::int64_t instantiations() const;

  /// The graph in Graphviz's DOT language, with each routine's key and parameters.
  std::string dot() const;

  /// The `cudaGraph_t`, or null on a CPU context.
  CUgraph_st* native() const;
  /// A handle for a `cudaGraphNode_t` that you added to `native()`, for use in dependencies.
  AnyNode adopt(CUgraphNode_st* node);
  /// Makes launches and updates use a `cudaGraphExec_t` that you instantiated from `native()` and
  /// still own. Until null is attached, whatever would need a new instantiation is refused.
  void attach(CUgraphExec_st* executable);

 private:
  struct State;

  State& state() const;
  std::size_t index_of(const AnyNode& node) const;
  std::vector<std::size_t> indices_of(const After& nodes) const;
  AnyNode handle(std::size_t index) const;
  AnyNode add_routine(std::shared_ptr<const Routine> routine, const After& after);
  void update_routine(const AnyNode& node, std::shared_ptr<const Routine> routine);
  AnyNode add_kernel(const detail::KernelCall& call, const After& after);
  void update_kernel_call(const AnyNode& node, const detail::KernelCall& call);

  std::unique_ptr<State> state_;
};

}  // namespace gbio
