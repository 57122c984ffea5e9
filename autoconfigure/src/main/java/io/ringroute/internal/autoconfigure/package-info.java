/** The auto-configurations. Applications name them in {@code exclude}, so their names stay. */
@NullMarked
package io.ringroute.internal.autoconfigure;

import org.jspecify.annotations.NullMarked;
