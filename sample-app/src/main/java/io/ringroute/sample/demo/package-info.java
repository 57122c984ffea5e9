/** What only a demonstration needs: an embedded MongoDB, made-up data and made-up load. */
@NullMarked
package io.ringroute.sample.demo;

import org.jspecify.annotations.NullMarked;
