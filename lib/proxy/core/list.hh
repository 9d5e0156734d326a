// Lists that are linked through their members, so that joining and leaving allocate nothing.
#pragma once

#include <vector>

namespace weir::proxy {

template <typename T>
class List;

/// The part of a `T` that puts it in at most one list. Destroying it takes it out.
template <typename T>
class ListHook {
  public:
    explicit ListHook(T *owner) : _owner(owner) {}
    ListHook(const ListHook &) = delete;
    ListHook &operator=(const ListHook &) = delete;
    ~ListHook() { unlink(); }

    bool is_linked() const { return _next != this; }
    void unlink() {
        _previous->_next = _next;
        _next->_previous = _previous;
        _previous = _next = this;
    }
    /// The next member, or null at the end of the list.
    T *next() const { return _next->_owner; }

  private:
    friend class List<T>;
    ListHook *_previous = this;
    ListHook *_next = this;
    T *_owner;
};

template <typename T>
class List {
  public:
    ~List() {
        while (!empty())
            _ring._next->unlink();
    }

    bool empty() const { return !_ring.is_linked(); }
    /// These two are null if the list is empty.
    T *front() const { return _ring._next->_owner; }
    T *back() const { return _ring._previous->_owner; }

    /// Takes the member out of any list that it is in.
    void push_back(ListHook<T> &hook) {
        hook.unlink();
        hook._previous = _ring._previous;
        hook._next = &_ring;
        _ring._previous->_next = &hook;
        _ring._previous = &hook;
    }
    T *pop_front() {
        T *member = front();
        _ring._next->unlink();
        return member;
    }
    /// A copy, for a loop that may change the list.
    std::vector<T *> members() const {
        std::vector<T *> all;
        for (const ListHook<T> *hook = _ring._next; hook != &_ring; hook = hook->_next)
            all.push_back(hook->_owner);
        return all;
    }

  private:
    ListHook<T> _ring{nullptr};
};

} // namespace weir::proxy
