#include "proxy/s3/documents.hh"

#include <sstream>

namespace weir::proxy {
namespace {

std::string text_of_document(const pugi::xml_document &document) {
    std::ostringstream text;
    document.save(text, "", pugi::format_raw);
    return text.str();
}

} // namespace

Step s3_error(Exchange &x, unsigned status, const char *code, const char *message) {
    pugi::xml_document document;
    pugi::xml_node error = document.append_child("Error");
    error.append_child("Code").text() = code;
    error.append_child("Message").text() = message;
    return respond(x, status, text_of_document(document), {{"Content-Type", "application/xml"}});
}

std::vector<std::string> BucketList::add(std::string_view xml) {
    pugi::xml_document &document = *_documents.emplace_back(std::make_unique<pugi::xml_document>());
    const bool is_xml = document.load_buffer(xml.data(), xml.size());
    const pugi::xml_node result = document.child("ListAllMyBucketsResult");
    if (!is_xml || !result)
        throw std::invalid_argument("A store did not answer with a list of buckets.");
    // The token is signed with the next request, so the proxy cannot give each store its own.
    if (!result.child("ContinuationToken").text().empty())
        throw std::invalid_argument("The buckets of several stores cannot be listed in pages.");
    std::vector<std::string> names;
    for (const pugi::xml_node bucket : result.child("Buckets").children("Bucket"))
        _buckets.emplace(names.emplace_back(bucket.child_value("Name")), bucket);
    return names;
}

std::string BucketList::text() {
    pugi::xml_document merged;
    pugi::xml_node result = merged.append_copy(_documents.front()->document_element());
    result.remove_child("Buckets");
    pugi::xml_node buckets = result.append_child("Buckets");
    for (const auto &[name, bucket] : _buckets)
        buckets.append_copy(bucket);
    return text_of_document(merged);
}

} // namespace weir::proxy
