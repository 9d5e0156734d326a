// The changes that a rule may make to a buffer before it searches it.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/digest.hh"
#include "detect/rules/regex.hh"

namespace weir::detect::rules {

struct Transform {
    enum class Kind : uint8_t {
        dot_prefix,
        strip_whitespace,
        compress_whitespace,
        to_lower_case,
        to_upper_case,
        url_decode,
        unescape,        ///< as `url_decode`, but a `+` stays
        snort3_unescape, ///< the first of Snort 3's two rounds of decoding
        exclusive_or,    ///< with the key in `argument`
        header_lower_case,
        strip_pseudo_headers,
        // These need the whole buffer.
        first_group,  ///< of `regex`, whose text is in `argument`
        header_value, ///< of the header that `argument` names
        md5,
        sha1,
        sha256
    };

    Kind kind;
    std::string argument{};
    std::shared_ptr<const Regex> regex{};

    bool is_digest() const { return kind >= Kind::md5; }
};

using Transforms = std::vector<Transform>;

/// One engine's working memory for transforms.
struct TransformScratch {
    RegexRunner regexes;
    std::array<std::string, 2> texts;
    /// A buffer was too long or too costly to transform. Whoever reports that resets it.
    bool has_reached_limit = false;
};

/// Applies one transform to a buffer that comes in pieces.
class TransformStage {
  public:
    /// The most bytes that are kept for a transform that needs the whole buffer.
    static constexpr size_t max_held = 1 << 20;

    /// It borrows the transform.
    explicit TransformStage(const Transform &transform);

    /// Appends to `output` what follows from the next bytes.
    void add(std::string_view input, std::string &output, TransformScratch &scratch);
    /// Appends what it has held back. Returns false if the result is no buffer at all.
    bool finish(std::string &output, TransformScratch &scratch);
    size_t footprint() const { return _held.capacity(); }

  private:
    void add(char byte, std::string &output);
    void decode_url(char byte, std::string &output);
    void decode_as_snort3(std::string_view input, bool is_last, std::string &output);

    const Transform *_transform;
    std::optional<Digest> _digest;
    std::string _held;
    uint64_t _count = 0; ///< of the bytes so far
    /// The latest bytes are white space, a header's value or a pseudo-header, for the kinds that care.
    bool _is_inside = false;
    char _previous = '\n';
};

/// Transforms a whole buffer. The result lasts until the scratch is next used, and is empty if there
/// is no such buffer.
std::optional<std::string_view> transformed(std::string_view text, const Transforms &transforms,
                                            TransformScratch &scratch);

/// Transforms a body as it arrives. The results last until the scratch is next used.
class StreamTransformer {
  public:
    explicit StreamTransformer(std::shared_ptr<const Transforms> transforms);

    std::string_view add(std::string_view text, TransformScratch &scratch) {
        return pass(text, false, scratch);
    }
    std::string_view finish(TransformScratch &scratch) { return pass({}, true, scratch); }
    /// Whether it gives nothing until the end, and then only the right bytes if none were lost.
    bool needs_whole_body() const;
    size_t footprint() const;

  private:
    std::string_view pass(std::string_view text, bool is_last, TransformScratch &scratch);

    std::shared_ptr<const Transforms> _transforms;
    std::vector<TransformStage> _stages;
};

} // namespace weir::detect::rules
