#pragma once
#include <click/element.hh>
#include <memory>

namespace runner {

/// Randomly does what FastClick is allowed to do, such as splitting batches, so that tests find
/// elements that assume more than FastClick guarantees. Without it, its hooks cost nothing on the
/// packet path.
class Stress {
  public:
    /// From now on, packets that are made without `clear` start with random annotations.
    explicit Stress(uint64_t seed);

    void shuffle(std::vector<Element *> &elements);
    /// Makes an element to put in front of `receiver`. It splits batches and passes some packets
    /// singly. Behind a source, it also randomises the annotations that no source sets.
    std::unique_ptr<Element> interpose(const Element &sender, Element &receiver);

  private:
    static void dirty(Packet &packet);
};

} // namespace runner
