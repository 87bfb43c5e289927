import js from "@eslint/js";

// The files are joined into one script and share its scope. The type checker finds the names that none of them has.
export default [
  js.configs.recommended,
  {
    files: ["*.js"],
    languageOptions: { sourceType: "script" },
    rules: {
      "no-undef": "off",
      "no-unused-vars": ["error", { vars: "local" }],
      eqeqeq: "error",
      "prefer-const": "error",
    },
  },
];
