#pragma once

constexpr float HALF = 0.5f;
