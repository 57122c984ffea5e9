/** The advice around SQL repositories, which finds the key in the arguments of each method. */
@NullMarked
package io.ringroute.internal.relational.repository;

import org.jspecify.annotations.NullMarked;
