#pragma once

#include <span>

#include "mpi/check/origin.hpp"
#include "mpi/core/communicator.hpp"

// Handles that the program never frees. The standard allows that, so they are listed and nothing more.
namespace skua::check {

// For what handle_made() does not hear of.
void count_leak(const char* noun, const Origin& origin);
// Counts the handles that the program still has, and forgets them.
void count_held_handles();

// Hands what has been counted to rank 0, so that equal lines are shown once.
void send_leaks(Communicator& world);
void read_leak(std::span<const std::byte> memo);

void print_leaks();

}  // namespace skua::check
