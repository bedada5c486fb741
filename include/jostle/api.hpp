#pragma once

/// Marks what the shared library exports.
#define JOSTLE_API __attribute__((visibility("default")))
