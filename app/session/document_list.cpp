#include "app/session/document_list.hpp"

#include <algorithm>

namespace clearslice {

bool DocumentList::contains(const std::shared_ptr<Document>& document) const {
  return std::ranges::contains(documents_, document);
}

void DocumentList::insert(const std::shared_ptr<Document>& document, const std::shared_ptr<Document>& replaced) {
  const auto position = std::ranges::find(documents_, replaced);
  if (position == documents_.end()) return documents_.push_back(document);
  if (active_ == replaced) active_ = document;
  *position = document;
}

void DocumentList::activate(std::shared_ptr<Document> document) {
  if (!contains(document)) documents_.push_back(document);
  active_ = std::move(document);
}

bool DocumentList::remove(const Document& document) {
  const bool was_active = &document == active_.get();
  const auto next = documents_.erase(std::ranges::find(documents_, &document, &std::shared_ptr<Document>::get));
  if (was_active) active_ = next != documents_.end() ? *next : documents_.empty() ? nullptr : documents_.back();
  return was_active;
}

}  // namespace clearslice
