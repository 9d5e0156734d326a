#include <fcntl.h>
#include <malloc.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <system_error>

#include "base/file.hh"
#include "weir/memory_gauge.hh"

namespace weir::base {
namespace {

class ProcessGauge final : public MemoryGauge {
  public:
    ProcessGauge() : _statm(open(path, O_RDONLY | O_CLOEXEC)) {
        if (!_statm)
            throw std::system_error(errno, std::generic_category(), path);
    }

    uint64_t resident() override {
        std::array<char, 128> text{};
        if (pread(_statm.get(), text.data(), text.size() - 1, 0) <= 0)
            return 0;
        const char *second_field = text.data() + std::strcspn(text.data(), " ");
        return std::strtoull(second_field, nullptr, 10) * getpagesize();
    }
    void trim() override { malloc_trim(0); }

  private:
    static constexpr const char *path = "/proc/self/statm";
    File _statm;
};

} // namespace

std::shared_ptr<MemoryGauge> process_gauge() {
    static const auto gauge = std::make_shared<ProcessGauge>();
    return gauge;
}

} // namespace weir::base
