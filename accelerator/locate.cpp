#include "accelerator/locate.hpp"
