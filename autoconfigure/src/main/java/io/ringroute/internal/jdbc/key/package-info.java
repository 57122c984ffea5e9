/** Takes a key to a table's columns and back. */
@NullMarked
package io.ringroute.internal.jdbc.key;

import org.jspecify.annotations.NullMarked;
