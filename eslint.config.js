import js from '@eslint/js';
import globals from 'globals';

// The plug-in's modules that are exempt from linting. Add none.
const exemptModules = [
  'bounce', 'brat', 'card', 'commands', 'cursor', 'dialogs', 'drawing', 'keys', 'label-tools', 'layout',
  'main', 'messages', 'panel', 'parts', 'pointer', 'preferences', 'requests', 'rows', 'selection', 'standing',
  'state', 'types', 'wrapping',
];

export default [
  {
    ignores: [
      '.*/',
      'server/brat_assist/shipped/', // it links to brat_plugin/
      'server/brat_assist/web/static/{charts.js,import.js,vendor/}',
      'brat_plugin/loader.js',
      ...exemptModules.map((name) => `brat_plugin/review/${name}.js`),
    ],
  },
  js.configs.recommended,
  {
    languageOptions: { globals: { ...globals.browser, Util: 'readonly' } }, // brat defines Util
    rules: { eqeqeq: 'error', 'no-var': 'error', 'prefer-const': 'error' },
  },
];
