#include "pmix/launcher/tree/tree.hpp"

#include <algorithm>

#include "mpi/base/error.hpp"
#include "pmix/launcher/tree/doorway.hpp"

namespace skua::launcher {

Tree::Tree(EventLoop& loop, const Setup& setup, Agents& agents)
    : loop_(loop), setup_(setup), agents_(agents) {
  on<Answer>([this](const Answer& answer, Sender from) {
    if (const auto waiting = replies_.extract(from.question)) waiting.mapped()(answer);
  });
  on<Leaving>([this](const Leaving&, Sender from) { release(children_.at(from.node)); });
}

int Tree::next_toward(int node) const {
  if (node == self()) return node;
  const auto after = children_.upper_bound(node);
  if (after == children_.begin() || std::prev(after)->second.last_node < node) return parent();
  return std::prev(after)->first;
}

void Tree::attach_parent(Link::Files files, Task on_end) {
  parent_.emplace(loop_, std::move(files), setup_.settings.timeout_seconds, false,
                  Link::Listener{[this](Envelope envelope) { route(std::move(envelope)); },
                                 [on_end = std::move(on_end)](Link::End, const std::string&) { on_end(); }});
}

void Tree::grow(std::span<const Contact> nodes) {
  if (is_closing_) return;
  const std::size_t count = std::min<std::size_t>(setup_.settings.fanout, nodes.size());
  for (std::size_t index = 0; index < count; ++index) {
    const std::size_t first = index * nodes.size() / count;
    const auto branch = nodes.subspan(first, (index + 1) * nodes.size() / count - first);
    Child& child = children_[branch.front().node];
    child.contact = branch.front();
    child.last_node = branch.back().node;
    if (const auto failure = attempt([&] { link_to(child, branch); }))
      lose(child, "cannot start its daemon: " + failure->message);
  }
}

// A remote shell's own connection is the link, so no port is opened and no address has to be chosen.
void Tree::link_to(Child& child, std::span<const Contact> branch) {
  const Settings& settings = setup_.settings;
  const Contact& contact = child.contact;
  if (contact.address.empty())
    child.agent = &agents_.start(remote_shell_command(settings, contact), agents_.environment);
  Descriptor socket =
      child.agent != nullptr ? child.agent->take_channel() : dial(contact.address, contact.port);
  child.link.emplace(loop_, Link::both_ways(std::move(socket)), settings.timeout_seconds, true,
                     Link::Listener{[this](Envelope envelope) { route(std::move(envelope)); },
                                    [this, &child](Link::End end, const std::string& cause) {
                                      link_ended(child, end, cause);
                                    }});
  if (child.agent == nullptr) child.link->send(settings.secret);
  child.link->send(encode({{self()}, contact.node, Setup{settings, {branch.begin(), branch.end()}, self()}}));
}

void Tree::link_ended(Child& child, Link::End end, const std::string& cause) {
  const bool had_started = !child.link->awaits_greeting();
  std::string text = had_started ? "its daemon has died or lost the connection" : "cannot start its daemon";
  if (!had_started && child.agent == nullptr)
    text = concat("cannot reach its daemon at ", child.contact.address, " port ", child.contact.port);
  if (end == Link::End::silent) {
    const std::string silence = concat("no answer for ", setup_.settings.timeout_seconds, " s");
    text = had_started ? silence + ", so the link is cut or the host has stopped" : text + ": " + silence;
  }
  if (!cause.empty()) text += ": " + cause;
  if (child.agent == nullptr) return lose(child, text);
  child.agent->hear_out([this, &child, text](const std::string& words) {
    lose(child, words.empty() ? text : text + ": " + words);
  });
}

void Tree::lose(Child& child, const std::string& cause) {
  if (child.is_gone) return;
  const std::string witness = self() == root_node ? "" : concat(" (reached from ", setup_.self().name, ')');
  send(root_node, NodesLost{child.contact.node, child.last_node,
                            concat("host ", child.contact.name, witness, ": ", cause)});
  release(child);
}

void Tree::release(Child& child) {
  child.is_gone = true;
  if (child.link) child.link->close();
  if (on_childless_ && std::ranges::all_of(children_, [](const auto& entry) { return entry.second.is_gone; }))
    loop_.post(std::exchange(on_childless_, nullptr));
}

void Tree::await_children(Task done) {
  is_closing_ = true;
  if (std::ranges::all_of(children_, [](const auto& entry) { return entry.second.is_gone; }))
    return loop_.post(std::move(done));
  on_childless_ = std::move(done);
  for (auto& [node, child] : children_) {
    if (child.is_gone || !child.link->awaits_greeting()) continue;
    if (child.agent != nullptr) child.agent->terminate();
    release(child);
  }
}

void Tree::drop_children() {
  for (auto& [node, child] : children_) release(child);
}

void Tree::ask(int to, Message question, Reply reply) {
  const int number = static_cast<int>(++questions_);
  replies_[number] = std::move(reply);
  route({{self(), number}, to, std::move(question)});
}

void Tree::route(Envelope envelope) {
  if (envelope.to == all_nodes) {
    const std::string frame = children_.empty() ? "" : encode(envelope);
    for (auto& [node, child] : children_) {
      if (child.link) child.link->send(frame);
    }
  } else if (envelope.to != self()) {
    const auto child = children_.find(next_toward(envelope.to));
    std::optional<Link>& link = child != children_.end() ? child->second.link : parent_;
    if (link) link->send(encode(envelope));
    return;
  }
  loop_.post([this, envelope = std::move(envelope)] { handlers_[envelope.message.index()](envelope); });
}

}  // namespace skua::launcher
