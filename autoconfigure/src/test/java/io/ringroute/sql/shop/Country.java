package io.ringroute.sql.shop;

import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.Id;

/** Lives on the home shard. */
@Entity
public class Country {
    @Id
    @GeneratedValue
    public Long id;

    public String name;
}
