package io.ringroute.sql.shop;

import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.Id;
import jakarta.persistence.ManyToOne;
import java.util.UUID;

/** Lives with its invoice. */
@Entity
public class Line {
    @Id
    @GeneratedValue
    public UUID id;

    @ManyToOne
    public Invoice invoice;
}
