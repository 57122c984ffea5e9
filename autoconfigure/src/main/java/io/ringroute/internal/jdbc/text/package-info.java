/** Reads hand-written SQL once, and keeps what routing needs of it. Start at {@code Reading}. */
@NullMarked
package io.ringroute.internal.jdbc.text;

import org.jspecify.annotations.NullMarked;
