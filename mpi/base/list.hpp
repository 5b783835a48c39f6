#pragma once

namespace skua {

// What an element needs to be in one List at a time.
template <class T>
struct Linked {
  T* previous = nullptr;
  T* next = nullptr;
};

// A doubly linked list that neither owns nor allocates.
template <class T>
class List {
 public:
  bool empty() const { return first_ == nullptr; }
  T* first() const { return first_; }
  T* last() const { return last_; }

  void push_back(T& element) {
    element.previous = last_;
    element.next = nullptr;
    (last_ != nullptr ? last_->next : first_) = &element;
    last_ = &element;
  }

  T& pop_front() {
    T& element = *first_;
    first_ = element.next;
    (first_ != nullptr ? first_->previous : last_) = nullptr;
    return element;
  }

  void erase(T& element) {
    (element.previous != nullptr ? element.previous->next : first_) = element.next;
    (element.next != nullptr ? element.next->previous : last_) = element.previous;
  }

 private:
  T* first_ = nullptr;
  T* last_ = nullptr;
};

}  // namespace skua
