/* An exported inline variable would keep the plugin loaded by itself. */
{ global: Plugin*; local: *; };
