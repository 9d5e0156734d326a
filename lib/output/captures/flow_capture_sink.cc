#include "output/captures/flow_capture_sink.hh"

#include <map>

#include <fmt/format.h>

namespace weir::output {

// The packets are sorted by file first, so that each file is opened once, and only one at a time.
size_t FlowCaptureSink::write(Records records) {
    std::map<std::pair<std::string, uint16_t>, std::string> files;
    size_t first = 0;
    for (size_t at = 0; at < records.size(); ++at) {
        const Record file = records[at];
        if (file.type != "file")
            continue;
        files.try_emplace(
            {std::string(file.bytes), file.key}); // even a flow without packets gets its file
        for (; first < at; ++first) {
            const Record packet = records[first];
            std::string name(file.bytes);
            if (packet.key != file.key)
                name += fmt::format("-link{}", packet.key);
            files[{std::move(name), packet.key}] += packet.bytes;
        }
        ++first;
    }
    for (const auto &[file, packets] : files)
        _directory->append(file.first, file.second, packets);
    return records.size();
}

} // namespace weir::output
