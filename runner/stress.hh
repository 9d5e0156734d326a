#pragma once
#include <click/element.hh>
#include <memory>

namespace runner {

/// Does at random what FastClick is free to do, so that tests find elements that rely on more.
/// It works through hooks that are off the packet path when it is absent.
class Stress {
  public:
    /// Packets that are made without clearing are dirty from now on.
    explicit Stress(uint64_t seed);

    void shuffle(std::vector<Element *> &elements);
    /// An element to stand in for `receiver`. It cuts batches, passes some packets singly, and
    /// after a source dirties the annotations that no source sets.
    std::unique_ptr<Element> interpose(const Element &sender, Element &receiver);

  private:
    static void dirty(Packet &packet);
};

} // namespace runner
