import js from "@eslint/js";
import typescript from "typescript-eslint";

export default typescript.config(js.configs.recommended, typescript.configs.recommendedTypeChecked, {
  languageOptions: { parserOptions: { projectService: true } },
  rules: {
    "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
    "no-restricted-syntax": [
      "error",
      { selector: "[name=/innerHTML|outerHTML|insertAdjacentHTML/i]", message: "Text from a profile stays text." },
    ],
  },
});
