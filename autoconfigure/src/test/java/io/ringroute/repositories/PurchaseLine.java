package io.ringroute.repositories;

import jakarta.persistence.Embeddable;

/** A child in a table of its own. */
@Embeddable
public record PurchaseLine(String sku) {}
