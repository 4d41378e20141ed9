"use strict";

module.exports = [
  require("@eslint/js").configs.recommended,
  {
    rules: {
      "max-len": ["error", 100],
      // The type checker knows which names there are.
      "no-undef": "off",
    },
  },
];
