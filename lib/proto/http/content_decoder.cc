#include "proto/http/content_decoder.hh"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/ascii.hh"

namespace weir::proto {
namespace {

using Format = Decompressor::Format;
using Status = Decompressor::Status;

constexpr uint8_t gzip_magic = 0x1F;
/// How much of a body in an unknown coding is checked for being text.
constexpr uint64_t text_sample = 64;
/// Compressed data seldom starts with this many bytes of text.
constexpr size_t shortest_text = 8;
/// Enough for the size of an S3 chunk and its longest signature, of 144 characters.
constexpr size_t longest_size_line = 192;

/// Whether the format starts with bytes that tell it from other data.
bool has_signature(Format format) {
    return format != Format::raw_deflate && format != Format::brotli;
}

/// How much input a stage keeps, so that it can still pass that on if decoding fails.
uint64_t opening_size(Format format) {
    return has_signature(format) ? 4096 : 65'536;
}

/// Servers mix up gzip, zlib and raw deflate, and clients go by the content.
std::optional<Format> format_of(Coding coding, uint8_t first_byte) {
    if (coding == Coding::brotli)
        return Format::brotli;
    if (coding == Coding::zstd)
        return Format::zstd;
    if (first_byte == gzip_magic)
        return Format::gzip;
    // In a zlib header, the low four bits are the method (8, deflate), and the high four give a
    // window of at most 32 KB.
    if ((first_byte & 0x8F) == 8)
        return Format::zlib;
    return coding == Coding::deflate ? std::optional(Format::raw_deflate) : std::nullopt;
}

/// Whether this byte may start another gzip member, or a Zstandard frame of any kind.
bool may_continue(Format format, uint8_t byte) {
    if (format == Format::zstd)
        return (byte >= 0x25 && byte <= 0x28) || (byte & 0xF0) == 0x50;
    return format == Format::gzip && byte == gzip_magic;
}

bool is_binary(char byte) {
    return static_cast<uint8_t>(byte) < ' ' && !ascii::is_space(byte);
}

/// Whether a line between the chunks of an S3 upload holds no more than a size and a signature, as
/// far as it goes. A server that stores the body as it is takes anything else there for content.
bool is_usual_size_line(std::string_view line) {
    constexpr std::string_view label = ";chunk-signature=";
    constexpr std::string_view hex_digits = "0123456789abcdefABCDEF";
    if (line.size() > longest_size_line)
        return false;
    line = ascii::trim(line);
    ascii::take(line, line.find_first_not_of(hex_digits));
    if (!ascii::starts_with(label, ascii::take(line, label.size())))
        return false;
    ascii::take(line, line.find_first_not_of(hex_digits));
    return line.find_first_not_of('*') == std::string_view::npos; // `*` pads an ECDSA signature
}

} // namespace

/// The operations on one stage. An object lives only for one call.
class ContentDecoder::Pass {
  public:
    static void write(ContentDecoder &decoder, size_t index, std::string_view bytes,
                      Output &output) {
        if (bytes.empty() || decoder._stopped)
            return;
        if (index == decoder._stages.size())
            output.on_decoded(bytes);
        else
            Pass(decoder, index, output).read(bytes);
    }

    Pass(ContentDecoder &decoder, size_t index, Output &output)
        : _decoder(decoder), _stage(decoder._stages[index]), _index(index), _output(output) {}

    void finish() {
        _decoder._is_damaged |= (_stage.state == State::chunks && _stage.dechunker.chunks() != 0) ||
                                (_stage.state == State::decoding &&
                                 (has_signature(_stage.format) || _stage.produced != 0));
        if (_stage.state == State::chunks && _stage.dechunker.chunks() == 0)
            mark_chunks_uncertain();
        if (_stage.state == State::unknown_coding && _stage.consumed != 0)
            report_not_decoded();
        // Text can pass for the start of a compressed stream. A gzip stream that only lacks its
        // end has been read, though.
        if (_stage.state == State::decoding && keeps_opening() &&
            (!has_signature(_stage.format) || _stage.produced == 0))
            pass_opening();
    }

  private:
    using State = Stage::State;

    bool keeps_opening() const { return _stage.consumed <= opening_size(_stage.format); }
    void pass_on(std::string_view bytes) { write(_decoder, _index + 1, bytes, _output); }

    void report_not_decoded() {
        if (!std::exchange(_decoder._reported, true))
            _output.on_fault(Fault::not_decoded);
    }

    void read(std::string_view input) {
        while (!input.empty() && !_decoder._stopped) {
            switch (_stage.state) {
            case State::first:
                choose_format(input.front());
                break;
            case State::decoding:
                decode(input);
                break;
            case State::between_streams:
                read_after_end(input.front());
                break;
            case State::chunks:
                read_chunks(input);
                break;
            case State::possible_chunks:
                check_for_chunks(input);
                return pass_on(input);
            case State::before_trailers:
                input = ascii::trim_front(input);
                if (!input.empty())
                    _stage.state = State::trailers;
                break;
            case State::trailers: // which the inner codings do not cover
                _decoder._is_past_end = true;
                return _output.on_decoded(input);
            case State::unknown_coding:
                check_text(input);
                [[fallthrough]];
            case State::as_is:
                return pass_on(input);
            }
        }
    }

    void choose_format(uint8_t first_byte) {
        if (_stage.coding == Coding::aws_chunked)
            return begin_chunks(static_cast<char>(first_byte));
        if (const std::optional<Format> format = format_of(_stage.coding, first_byte))
            return begin(*format);
        _stage.state = State::as_is;
        report_not_decoded();
    }

    void begin(Format format) {
        _stage.format = format;
        _stage.decompressor = Decompressor::make(format, _output.wants_checksums());
        _stage.state = State::decoding;
    }

    bool is_last() const { return _index + 1 == _decoder._stages.size(); }

    void begin_chunks(char first_byte) {
        if (ascii::hex_value(first_byte))
            _stage.state = State::chunks;
        else if (is_last() || ascii::is_space(first_byte) || first_byte == '+')
            mark_chunks_uncertain();
        else // the chunks may lie inside the next coding, as `aws-chunked, gzip` literally says
            std::swap(_stage, _decoder._stages[_index + 1]);
    }

    void read_chunks(std::string_view &input) {
        Dechunker &dechunker = _stage.dechunker;
        std::string &line = _stage.size_line;
        const bool is_first = dechunker.chunks() == 0;
        const char byte = input.front();
        if (const std::string_view data = dechunker.read(input); !data.empty())
            return pass_on(data);
        line += byte;
        const bool is_faulty = dechunker.corrupt() || dechunker.ambiguous();
        if (!is_faulty && byte != '\n' && !input.empty() && line.size() <= longest_size_line)
            return;
        if (is_faulty || !is_usual_size_line(line)) {
            if (is_first)
                return mark_chunks_uncertain();
            give_up();
            return pass_on(line);
        }
        if (byte == '\n')
            line.clear();
        if (dechunker.in_trailers())
            _stage.state = State::before_trailers;
    }

    /// Passes the body on undecoded, because it does not start as an S3 client would start it. A
    /// lenient receiver may still find chunks in it.
    void mark_chunks_uncertain() {
        _stage.state = State::possible_chunks;
        report_not_decoded();
        check_for_chunks({});
        pass_on(_stage.size_line);
    }

    /// Reports the body as unreadable if a lenient receiver could find chunks in it. A single chunk
    /// is harmless, since its data is a contiguous part of what is passed on, unless a later stage
    /// would decode that data.
    void check_for_chunks(std::string_view input) {
        Dechunker &dechunker = _stage.dechunker;
        while (!input.empty() && !dechunker.finished() && !dechunker.corrupt())
            dechunker.read(input);
        if (dechunker.ambiguous() || dechunker.chunks() > (is_last() ? 1 : 0))
            give_up();
    }

    /// Checks a body in an unknown coding. If it starts with text, it is not compressed, whatever
    /// its label says. Otherwise a receiver may be able to decode it.
    void check_text(std::string_view input) {
        const std::string_view sample = input.substr(0, text_sample - _stage.consumed);
        _stage.consumed += sample.size();
        if (std::any_of(sample.begin(), sample.end(), is_binary)) {
            give_up();
        } else if (_stage.consumed == text_sample) {
            _stage.state = State::as_is;
            report_not_decoded();
        }
    }

    void decode(std::string_view &input) {
        // Never decode across the end of the kept `opening` in one call, so that the outcome does
        // not depend on how the body was segmented.
        const uint64_t kept = opening_size(_stage.format);
        const bool in_opening = _stage.consumed < kept;
        const std::string_view offered =
            input.substr(0, in_opening ? kept - _stage.consumed : input.size());
        if (_stage.consumed == kept && _stage.produced == 0 && !has_signature(_stage.format))
            return give_up();

        std::string_view rest = offered;
        uint64_t repeated = 0;
        const Status status = decompress(rest, repeated);
        const size_t used = offered.size() - (status == Status::corrupt ? 0 : rest.size());
        _stage.consumed += used;
        if (in_opening)
            _stage.opening += offered.substr(0, used);
        else
            std::string().swap(_stage.opening);

        if (status == Status::corrupt && !in_opening)
            return give_up();
        input.remove_prefix(used);
        if (status == Status::corrupt) {
            recover();
        } else if (status == Status::finished) {
            _decoder._is_damaged |= _stage.decompressor->has_wrong_checksum();
            _stage.decompressor.reset();
            _stage.state = State::between_streams;
        } else if (in_opening && _stage.produced == 0 && _stage.format == Format::brotli) {
            pass_on_if_text();
        }
    }

    /// Plain text can parse as a long Brotli header that gives no output. Such text is passed on at
    /// once, because a receiver that does not decode would have it before decoding fails here.
    void pass_on_if_text() {
        const std::string_view unseen = std::string_view(_stage.opening).substr(_stage.shown);
        if (_stage.opening.size() < shortest_text || _stage.is_binary)
            return;
        _stage.is_binary = std::any_of(unseen.begin(), unseen.end(), is_binary);
        if (_stage.is_binary)
            return;
        _stage.shown = _stage.opening.size();
        pass_on(unseen);
    }

    /// Passes on what `input` decompresses to, but for the first `repeated` bytes.
    Status decompress(std::string_view &input, uint64_t &repeated) {
        std::vector<uint8_t> &buffer = _output.buffer(_index);
        for (;;) {
            const auto [size, status] =
                _stage.decompressor->run(input, buffer.data(), buffer.size());
            std::string_view bytes = Bytes{buffer.data(), size}.text();
            repeated -= ascii::take(bytes, repeated).size();
            const size_t admitted = _output.admit(bytes.size(), _stage.produced);
            if (admitted != 0 && std::exchange(_stage.shown, 0) != 0)
                restart_later_stages();
            _stage.produced += admitted;
            pass_on(bytes.substr(0, admitted));
            if (admitted < bytes.size() || status == Status::too_large)
                stop();
            if (_decoder._stopped)
                return Status::too_large;
            if (status != Status::running || (input.empty() && size < buffer.size()))
                return status;
        }
    }

    void stop() {
        if (!std::exchange(_decoder._stopped, true))
            _output.on_fault(Fault::limited);
    }

    /// Decoding has failed too late to read the body again from its start.
    void give_up() {
        _stage.decompressor.reset();
        _stage.state = State::as_is;
        _decoder._is_damaged = true;
        _output.on_fault(Fault::unreadable);
    }

    /// Decoding has failed within the opening.
    void recover() {
        if (_stage.coding == Coding::deflate && _stage.format == Format::zlib &&
            _stage.produced == 0) {
            // Raw deflate can start like a zlib header, and clients try it next.
            const std::string opening = std::exchange(_stage.opening, {});
            _stage.consumed = 0;
            begin(Format::raw_deflate);
            return read(opening);
        }
        if (_stage.format == Format::brotli || _stage.format == Format::zstd)
            decode_up_to_fault();
        pass_opening();
    }

    /// Brotli and Zstandard withhold the output of a call that fails. A receiver that reads in
    /// smaller pieces gets that output, so the opening is decoded again byte by byte.
    void decode_up_to_fault() {
        uint64_t repeated = _stage.produced;
        Status status = Status::finished;
        for (const char &byte : _stage.opening) {
            if (status == Status::finished)
                begin(_stage.format);
            std::string_view one(&byte, 1);
            status = decompress(one, repeated);
            if (status == Status::corrupt || status == Status::too_large)
                return;
        }
    }

    void read_after_end(uint8_t byte) {
        if (may_continue(_stage.format, byte))
            return begin(_stage.format);
        // Plain text can parse as a whole short stream of a format without a signature, so the body
        // is passed on undecoded. In any other case, these are only trailing bytes.
        if (!has_signature(_stage.format) && keeps_opening())
            return pass_opening();
        _stage.state = State::as_is;
        _decoder._is_past_end = true;
    }

    /// Starts the body again, without this coding.
    void pass_opening() {
        if (_decoder._stopped)
            return;
        if (_stage.produced != 0)
            restart_later_stages();
        _decoder._is_damaged |= _stage.produced != 0 && has_signature(_stage.format);
        _stage.decompressor.reset();
        _stage.state = State::as_is;
        report_not_decoded();
        pass_on(std::exchange(_stage.opening, {}).substr(_stage.shown));
    }

    void restart_later_stages() {
        for (size_t later = _index + 1; later < _decoder._stages.size(); ++later) {
            Pass(_decoder, later, _output).finish();
            _decoder._stages[later] = Stage(_decoder._stages[later].coding);
        }
        _decoder._is_past_end = false;
        _output.on_restart();
    }

    ContentDecoder &_decoder;
    Stage &_stage;
    size_t _index;
    Output &_output;
};

void ContentDecoder::start(const Codings &codings) {
    _stages.clear();
    for (size_t index = codings.count; index-- > 0;)
        _stages.emplace_back(codings.list[index]);
    _stopped = _reported = _is_past_end = _is_damaged = false;
}

void ContentDecoder::write(std::string_view bytes, Output &output) {
    Pass::write(*this, 0, bytes, output);
}

void ContentDecoder::finish(Output &output) {
    for (size_t index = 0; index < _stages.size(); ++index)
        Pass(*this, index, output).finish();
    _stages.clear();
}

size_t ContentDecoder::footprint() const {
    size_t size = _stages.capacity() * sizeof(Stage);
    for (const Stage &stage : _stages)
        size += stage.opening.capacity() + stage.size_line.capacity() +
                (stage.decompressor ? stage.decompressor->footprint() : 0);
    return size;
}

} // namespace weir::proto
