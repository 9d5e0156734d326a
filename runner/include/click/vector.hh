#pragma once
#include <click/config.h>
#include <vector>

/// A growing array with `int` positions and pointers for iterators.
template <typename T>
class Vector {
  public:
    explicit Vector() = default;
    explicit Vector(int size, const T &value) : _items(size, value) {}

    int size() const { return static_cast<int>(_items.size()); }
    bool empty() const { return _items.empty(); }

    T *begin() { return _items.data(); }
    T *end() { return begin() + size(); }
    const T *begin() const { return _items.data(); }
    const T *end() const { return begin() + size(); }
    T &operator[](int position) { return _items[position]; }
    const T &operator[](int position) const { return _items[position]; }
    T &front() { return _items.front(); }
    const T &front() const { return _items.front(); }
    T &back() { return _items.back(); }
    const T &back() const { return _items.back(); }

    void push_back(const T &value) { _items.push_back(value); }
    void pop_back() { _items.pop_back(); }
    void resize(int size, const T &value = T()) { _items.resize(size, value); }
    void clear() { _items.clear(); }
    void swap(Vector &other) noexcept { _items.swap(other._items); }

  private:
    std::vector<T> _items;
};
