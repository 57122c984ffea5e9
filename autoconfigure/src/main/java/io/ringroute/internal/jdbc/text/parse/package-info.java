/** Turns SQL text into JSqlParser's tree, read as the server reads it, with each node's place in the text. */
@NullMarked
package io.ringroute.internal.jdbc.text.parse;

import org.jspecify.annotations.NullMarked;
