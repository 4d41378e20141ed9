"use strict";

module.exports = [
  require("@eslint/js").configs.recommended,
  ...require("typescript-eslint").configs.recommended.map((each) => ({
    ...each,
    files: ["**/*.ts"],
  })),
  {
    rules: {
      "max-len": ["error", 100],
      // The type checker knows which names there are.
      "no-undef": "off",
    },
  },
];
