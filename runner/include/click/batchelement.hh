#pragma once
#include <click/bitvector.hh>
#include <click/element.hh>

/// An element that takes whole batches. It must still implement `push`: after an element that
/// knows no batches, packets come singly.
class BatchElement : public Element {
  public:
    BatchElement() { in_batch_mode = BATCH_MODE_IFPOSSIBLE; }

    virtual PacketBatch *simple_action_batch(PacketBatch *batch) { return batch; }
    void push_batch(int port, PacketBatch *batch) override {
        if (PacketBatch *result = simple_action_batch(batch))
            output_push_batch(port, result);
    }

    void output_push_batch(int port, PacketBatch *batch) { output(port).push_batch(batch); }
    /// Kills the batch if there is no such output.
    void checked_output_push_batch(int port, PacketBatch *batch) {
        output_is_push(port) ? output_push_batch(port, batch) : batch->kill();
    }
};
