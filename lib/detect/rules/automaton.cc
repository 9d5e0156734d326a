#include "detect/rules/automaton.hh"

#include <hs.h>

#include <new>

namespace weir::detect::rules {
namespace {

std::shared_ptr<hs_database> compile_stream(const std::string &pattern, unsigned flags) {
    hs_database_t *database = nullptr;
    hs_compile_error_t *error = nullptr;
    if (hs_compile(pattern.c_str(), flags, HS_MODE_STREAM, nullptr, &database, &error) ==
        HS_SUCCESS)
        return {database, hs_free_database};
    hs_free_compile_error(error);
    return nullptr;
}

int note_end(unsigned, unsigned long long, unsigned long long end, unsigned, void *ends) {
    static_cast<std::vector<int64_t> *>(ends)->push_back(static_cast<int64_t>(end));
    return 0;
}

} // namespace

Automaton Automaton::compile(const std::string &pattern, std::string_view flags) {
    if (pattern.find('\0') != std::string::npos)
        return {};
    const auto has = [&](char flag) { return flags.find(flag) != std::string_view::npos; };
    const unsigned options = HS_FLAG_ALLOWEMPTY | (has('i') ? HS_FLAG_CASELESS : 0) |
                             (has('s') ? HS_FLAG_DOTALL : 0) | (has('m') ? HS_FLAG_MULTILINE : 0);
    // Hyperscan's `$` always matches before a last newline too, which the flag `E` forbids.
    if (std::shared_ptr<hs_database> database = compile_stream(pattern, options))
        return {std::move(database), !has('E')};
    return {compile_stream(pattern, options | HS_FLAG_PREFILTER), false};
}

AutomatonScratch::~AutomatonScratch() {
    hs_free_scratch(_scratch);
}

AutomatonStream::AutomatonStream(const Automaton &automaton, int64_t start,
                                 AutomatonScratch &scratch)
    : _state(new State{automaton, nullptr, start, start}) {
    if (hs_alloc_scratch(automaton.database.get(), &scratch._scratch) != HS_SUCCESS ||
        hs_open_stream(automaton.database.get(), 0, &_state->stream) != HS_SUCCESS)
        throw std::bad_alloc();
}

AutomatonStream::AutomatonStream(const AutomatonStream &other)
    : _state(other ? new State(*other._state) : nullptr) {
    if (_state && hs_copy_stream(&_state->stream, other._state->stream) != HS_SUCCESS)
        throw std::bad_alloc();
}

AutomatonStream &AutomatonStream::operator=(AutomatonStream other) noexcept {
    _state.swap(other._state);
    return *this;
}

AutomatonStream::~AutomatonStream() {
    if (_state)
        hs_close_stream(_state->stream, nullptr, nullptr, nullptr);
}

size_t AutomatonStream::footprint() const {
    size_t size = 0;
    if (_state)
        hs_stream_size(_state->automaton.database.get(), &size);
    return _state ? sizeof(State) + size : 0;
}

std::vector<int64_t> AutomatonStream::read(Bytes bytes, bool is_last, AutomatonScratch &scratch) {
    std::vector<int64_t> ends;
    if (!bytes.empty())
        hs_scan_stream(_state->stream, bytes.text().data(), bytes.size, 0, scratch._scratch,
                       note_end, &ends);
    if (is_last)
        hs_reset_stream(_state->stream, 0, scratch._scratch, note_end, &ends);
    _state->position += static_cast<int64_t>(bytes.size);
    for (int64_t &end : ends)
        end += _state->start;
    return ends;
}

} // namespace weir::detect::rules
