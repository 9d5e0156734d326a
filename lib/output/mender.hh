// A second process, which cuts off the half line that a kill of this one leaves in a log.
//
// No call makes Linux add bytes to a file across the end of a page in one step, and it looks for
// SIGKILL between the steps. So whoever finishes the job must not die with the writer.
#pragma once

#include <sys/types.h>

#include <memory>

#include "output/torn_line.hh"

namespace weir {

/// Any thread may call it, and no call waits. If the process cannot be had, they do nothing.
class Mender {
  public:
    /// The one for files of this kind. Ask early: a new one keeps a copy of the process's memory.
    static std::shared_ptr<Mender> of(const Framing &framing);

    explicit Mender(const Framing &framing);
    ~Mender();
    Mender(const Mender &) = delete;
    Mender &operator=(const Mender &) = delete;

    /// `log` is mended if this process dies before `forget`, unless another writes to it then.
    void watch(const File &log) const;
    void forget(const File &log) const;

  private:
    File _socket;
    pid_t _process = -1;
};

} // namespace weir
