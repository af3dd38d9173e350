// The fragments of code in the manual, each with what it assumes and a check of what it claims.
// pages_test.py keeps them equal to the pages.
#pragma once

#include <gmock/gmock.h>

#include <vector>

#include "gbio/batch.hpp"
#include "gbio/buffer.hpp"
#include "tests/support/backends.hpp"

namespace gbio::test {

class Manual : public BackendTest {
 protected:
  // Row-major, and alive until the test ends.
  MatrixBatch<float> matrix(int rows, int cols, std::vector<float> values = {}) {
    values.resize(rows * cols);
    return {buffers_.emplace_back(ctx(), values),
            MatrixLayout::packed(rows, cols, Order::row_major)};
  }

  template <class T>
  std::vector<T> fetch(const T* data, std::size_t count) const {
    std::vector<T> values(count);
    ctx().copy_bytes(values.data(), data, count * sizeof(T));
    ctx().synchronize();
    return values;
  }
  std::vector<float> fetch(MatrixBatch<float> a) const { return fetch(a.data(), a.span()); }

  template <class Container, class T>
  void fill(Container& container, T value) const {
    const std::vector<T> values(container.span(), value);
    container.context().copy_bytes(container.data(), values.data(), values.size() * sizeof(T));
    container.context().synchronize();
  }

 private:
  std::vector<Buffer<float>> buffers_;
};

}  // namespace gbio::test
